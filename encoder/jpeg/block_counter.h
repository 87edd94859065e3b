#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace mjpegd {

/// Reads the codes of a baseline scan without decoding it, to find where its last block ends. That
/// takes a third of a decoder's time, so it is only for JPEGs that don't mark their end.
class BlockCounter {
 public:
  struct Table {
    static constexpr int kQuickBits = 10;

    /// `spec` is as in DHT: 16 counts, and then the symbols. It must have been checked.
    explicit Table(std::string_view spec);

    /// By the next bits: the code's length times 256, plus its symbol. It is 0 for a longer code.
    std::array<std::uint16_t, 1 << kQuickBits> quick{};
    /// For each length: the first code that is too large, and what to add to a code to get the
    /// index of its symbol.
    std::array<int, 17> limits{};
    std::array<int, 17> offsets{};
    std::array<std::uint8_t, 256> symbols{};
  };

  struct Component {
    int blocks;  ///< In an MCU.
    Table dc;
    Table ac;
  };

  struct Scan {
    std::size_t start = 0;  ///< Where its coded data starts.
    std::int64_t mcus = 0;
    std::int64_t restart_interval = 0;  ///< All MCUs, if there are no restart markers.
    std::vector<Component> components;
  };

  explicit BlockCounter(Scan scan) : scan_(std::move(scan)), bits_{scan_.start} {}

  /// Where the last block ends, if all are there. Unless the input has `ended`, it may be called
  /// again with more bytes, and goes on from where it was.
  std::optional<std::size_t> find_end(std::string_view jpeg, bool ended);

 private:
  /// A place in the coded data.
  struct Bits {
    std::size_t at = 0;      ///< The next byte to load.
    std::uint64_t next = 0;  ///< Loaded bits, the first of them highest.
    int count = 0;           ///< It is negative once more have been taken than there were.

    void refill(std::string_view jpeg);
    /// Passes a code and the extra bits that go with it. It is negative if there is no such code.
    int take_symbol(const Table& table);
    /// Where the byte ends that the last bit was taken from.
    [[nodiscard]] std::size_t end(std::string_view jpeg) const;
  };

  static bool pass_block(std::string_view jpeg, const Component& component, Bits& bits);
  bool pass_restart_marker(std::string_view jpeg);

  Scan scan_;
  Bits bits_;
  std::int64_t passed_ = 0;  ///< MCUs.
  std::int64_t restarts_ = 0;
};

}  // namespace mjpegd
