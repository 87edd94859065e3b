#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace mjpegd {

/// Reads the codes of a baseline scan without decoding it, to find where its last block ends. That
/// takes a third of a decoder's time, so it is only for JPEGs that don't mark their end.
class BlockCounter {
 public:
  struct Component {
    int blocks = 1;  ///< In an MCU.
    // As DHT has them: 16 counts, and then the symbols.
    std::string_view dc_table;
    std::string_view ac_table;
  };

  struct Scan {
    std::size_t start = 0;  ///< Of its coded data.
    std::int64_t mcus = 0;
    int restart_interval = 0;
    std::vector<Component> components;
  };

  /// The tables must have been checked. They are not needed afterwards.
  explicit BlockCounter(const Scan& scan);

  /// Where the last block ends, if all are there. Unless the input has `ended`, it may be called
  /// again with more bytes, and goes on from where it was.
  std::optional<std::size_t> find_end(std::string_view jpeg, bool ended);

 private:
  struct Table {
    static constexpr int kQuickBits = 10;

    explicit Table(std::string_view spec);

    /// By the next bits: the code's length times 256, plus its symbol. It is 0 for a longer code.
    std::array<std::uint16_t, 1 << kQuickBits> quick{};
    /// By length: the first code that is too large for it, and what leads from a code to its
    /// symbol.
    std::array<int, 17> limits{};
    std::array<int, 17> offsets{};
    std::array<std::uint8_t, 256> symbols{};
  };

  struct Coding {
    int blocks;
    Table dc;
    Table ac;
  };

  /// A place in the coded data.
  struct Bits {
    std::size_t at = 0;      ///< Of the next byte to load.
    std::uint64_t next = 0;  ///< Loaded bits, the first of them highest.
    int count = 0;           ///< It is negative once more have been taken than there were.

    void refill(std::string_view jpeg);
    /// Passes a code and the extra bits that go with it. It is negative if there is no such code.
    int take_symbol(const Table& table);
    /// Where the byte ends that the last bit was taken from.
    [[nodiscard]] std::size_t end(std::string_view jpeg) const;
  };

  static bool pass_block(std::string_view jpeg, const Coding& coding, Bits& bits);
  bool pass_restart_marker(std::string_view jpeg);

  std::vector<Coding> components_;
  std::size_t start_;
  std::int64_t mcus_;
  std::int64_t restart_interval_;
  Bits bits_;
  std::int64_t passed_ = 0;  ///< MCUs.
  std::int64_t restarts_ = 0;
};

}  // namespace mjpegd
