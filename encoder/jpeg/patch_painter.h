#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "encoder/jpeg/decode_kernels.h"
#include "encoder/jpeg/quantizer.h"

namespace mjpegd::jpeg {

/// An opaque grey rectangle to put over a picture. It may reach past the right and bottom edges.
struct Patch {
  Point corner;
  Size size;
  const std::uint8_t* levels = nullptr;  ///< Those of the whole picture. It is null for black.
  std::size_t stride = 0;
};

/// Paints patches over the coefficients of a JPEG, later ones on top. A block that no patch touches
/// stays exactly as it is, and one that is touched keeps nothing of the samples that are covered.
class PatchPainter {
 public:
  /// All three must outlive it.
  PatchPainter(const DecodeKernels& kernels, const BaselineJpeg& jpeg,
               std::span<const Patch> patches);

  [[nodiscard]] bool touches(int mcu) const { return touched_[mcu] != 0; }
  /// The first MCU from `mcu` on that is touched, or else `limit`.
  [[nodiscard]] int next_touched(int mcu, int limit) const {
    return static_cast<int>(std::find(touched_.begin() + mcu, touched_.begin() + limit, 1) -
                            touched_.begin());
  }
  [[nodiscard]] int touched_mcus() const { return touched_mcus_; }
  /// No MCU from this one on is touched.
  [[nodiscard]] int end() const { return end_; }

  void paint(int mcu, std::int16_t* coefficients);

 private:
  using Samples = std::array<std::uint8_t, kBlockSize>;

  /// A block that was transformed earlier. Large letters are made of a few blocks that repeat.
  struct Known {
    Samples samples;
    std::array<std::int16_t, kBlockSize> coefficients;
  };

  struct Component {
    Dequantizer dequantizer;
    Quantizer quantizer;
    Size size;
    std::vector<Patch> patches;  ///< They are in its own samples, rounded outward and cut to it.
    int black = 0;               ///< The level of a patch without `levels`.
    std::array<std::optional<Known>, 64> known;  ///< By a hash of the samples.
  };

  void paint_block(Component& component, Point corner, std::int16_t* block) const;
  static void transform(Component& component, const Samples& samples, std::int16_t* block);

  const DecodeKernels& kernels_;
  const BaselineJpeg& jpeg_;
  std::vector<Component> components_;
  std::vector<std::uint8_t> touched_;
  int touched_mcus_ = 0;
  int end_ = 0;
};

}  // namespace mjpegd::jpeg
