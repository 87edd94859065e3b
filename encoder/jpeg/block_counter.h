#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "encoder/jpeg/huffman_decoder.h"

namespace mjpegd {

/// What it takes to read the codes of a baseline scan.
struct CodedScan {
  struct Component {
    int index = 0;              ///< Its place in the frame's header.
    int blocks = 0;             ///< In an MCU.
    std::string_view dc_table;  ///< As in DHT: 16 counts, and then the symbols.
    std::string_view ac_table;
  };

  std::size_t start = 0;  ///< Where its coded data starts.
  std::int64_t mcus = 0;
  std::int64_t restart_interval = 0;  ///< All MCUs, if there are no restart markers.
  std::vector<Component> components;
};

/// Reads the codes of a baseline scan as its bytes arrive, to find where its last block ends. That
/// is slower than decoding, so it is only for JPEGs that don't mark their end.
class BlockCounter {
 public:
  explicit BlockCounter(const CodedScan& scan);

  /// Where the last block ends, if all are there. Unless the input has `ended`, it may be called
  /// again with more bytes, and goes on from where it was.
  std::optional<std::size_t> find_end(std::string_view jpeg, bool ended);

 private:
  struct Table {
    static constexpr int kQuickBits = 10;

    explicit Table(std::string_view spec);

    /// By the next bits: the code's length times 256, plus its symbol. It is 0 for a longer code.
    std::array<std::uint16_t, 1 << kQuickBits> quick{};
    jpeg::HuffmanDecoder slow;
  };

  struct Component {
    int blocks;
    Table dc;
    Table ac;
  };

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

  CodedScan scan_;  ///< Its components are left out, since their bytes may move.
  std::vector<Component> components_;
  Bits bits_;
  std::int64_t passed_ = 0;  ///< MCUs.
  std::int64_t restarts_ = 0;
};

}  // namespace mjpegd
