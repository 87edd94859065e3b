#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "encoder/base/result.h"

/// Patches, which turn one JPEG into the next. docs/patches.md has the format.
namespace mjpegd::jpeg_patch {

using Bytes = std::span<const std::uint8_t>;

/// A patch begins with this byte, and a JPEG with FF. Alone, it says that nothing has changed.
inline constexpr std::uint8_t kMark = 0;

inline bool is_patch(Bytes message) { return !message.empty() && message[0] == kMark; }

/// Where a JPEG differs from an older one. It points into the newer, which must outlive it.
class Difference {
 public:
  /// Compares the two in one pass. It gives nothing unless the patch would save a sixteenth of the
  /// bytes, since a whole JPEG needs no copy at either end.
  ///
  /// The result is right for any bytes. It is small if both have restart markers at the same
  /// MCUs, because the bytes between two markers depend on the pixels of those MCUs alone.
  static std::optional<Difference> between(Bytes older, Bytes newer);

  [[nodiscard]] bool empty() const { return records_.empty(); }
  [[nodiscard]] std::size_t patch_size() const { return patch_size_; }
  /// `to` must have room for patch_size() bytes.
  void write_patch(std::uint8_t* to) const;

 private:
  struct Record {
    std::size_t keep = 0;
    std::size_t skip = 0;
    Bytes add;
  };

  void append(const Record& record);

  std::vector<Record> records_;
  std::size_t patch_size_ = sizeof kMark;
};

/// The size of the JPEG that a patch makes of `older`. It fails if the patch is cut short, or
/// reaches beyond the end of `older`.
Result<std::size_t> patched_size(Bytes older, Bytes patch);

/// Writes that JPEG. patched_size() must have succeeded, and `to` must have that much room.
void apply(Bytes older, Bytes patch, std::uint8_t* to);

}  // namespace mjpegd::jpeg_patch
