#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string_view>

#include "encoder/filters/fft.h"
#include "encoder/jpeg/bit_writer.h"
#include "encoder/jpeg/decode_kernels.h"
#include "encoder/jpeg/huffman.h"
#include "encoder/jpeg/merge.h"
#include "encoder/jpeg/quantizer.h"
#include "encoder/jpeg/source.h"
#include "encoder/resampling.h"
#include "encoder/steps/step.h"

namespace mjpegd::cpu {

/// The MCUs of one row that go through the kernels together, few enough to stay in the L1 cache.
struct Run {
  static constexpr int kMaxWidth = 256;  ///< Pixels.

  int column = 0;
  int row = 0;
  int mcus = 0;
};

/// A run's blocks. Each component has a range of slots, and fills it in scan order.
struct alignas(64) Blocks {
  static constexpr int kFirstChromaSlot = 2 * Run::kMaxWidth / 8;
  static constexpr std::array<int, 3> kFirstSlot = {0, kFirstChromaSlot, kFirstChromaSlot * 3 / 2};
  static constexpr int kSlots = 2 * kFirstChromaSlot;

  /// Four slots lie side by side, so that a vector of any width holds one row of whole blocks.
  static constexpr int kRowStride = 32;
  static constexpr int kGroupStride = 8 * kRowStride;

  /// Samples. The transform puts quantized coefficients in their place, with each DC as a
  /// difference, but only in the quantizer's `large_rows`.
  std::array<std::int16_t, std::size_t{kSlots} * jpeg::kBlockSize> wide;
  /// All the coefficients, in zigzag order and saturated.
  std::array<std::int8_t, std::size_t{kSlots} * jpeg::kBlockSize> narrow;
  /// Bit k is set if the k-th coefficient in zigzag order is not zero. Bit 0 is always set.
  std::array<std::uint64_t, kSlots> nonzero;

  /// Where a row of a slot starts in `wide`.
  static constexpr int offset(int slot, int row) {
    return (slot >> 2) * kGroupStride + row * kRowStride + (slot & 3) * 8;
  }

  /// Where in `wide` a component's sample goes, counting from the run's corner.
  static constexpr int sample_offset(const jpeg::Geometry& geometry, int component, int x, int y) {
    const bool two_high = component == 0 && geometry.shift_y == 1;
    const int block = two_high ? x / 16 * 4 + y / 8 * 2 + x / 8 % 2 : x / 8;
    return offset(kFirstSlot[component] + block, y % 8) + x % 8;
  }

  [[nodiscard]] int coefficient(int slot, int k) const {
    const std::int8_t small = narrow[static_cast<std::size_t>(slot) * jpeg::kBlockSize + k];
    return std::abs(small) < jpeg::kLargeCoefficient ? small : large_coefficient(slot, k);
  }

  [[nodiscard]] int large_coefficient(int slot, int k) const {
    return wide[offset(slot, jpeg::kZigzag[k] / 8) + jpeg::kZigzag[k] % 8];
  }
};

/// The slots of a run's blocks, in the order of the scan.
using ScanOrder = std::span<const std::uint8_t>;

/// Pixels to fetch into cache while blocks are transformed. Loading alone would only wait for them.
/// It is passed by reference, because a wide copy would wait for the stores of its two fields.
struct Prefetch {
  const std::uint8_t* from = nullptr;
  int bytes_per_block = 0;
};

/// RGB has so many bytes that the transform alone would wait for them too. So its loader fetches
/// this many for each pixel, from the start of the run's share, and the transform fetches the rest.
inline constexpr int kRgbLoaderFetches = 2;

/// A run's share of a channel's next MCU row, taken in the order of memory and not of the picture.
/// It is empty unless that row is whole.
inline std::span<const std::uint8_t> share_of_next_row(const jpeg::Source& source, Run run,
                                                       int index) {
  if ((run.row + 2) * source.mcu_height(0) > source.picture_height) return {};
  const jpeg::Source::Channel& channel = source.channels[index];
  const int rows = source.mcu_height(0) >> (index == 0 ? 0 : source.channel_shift_y);
  const std::size_t mcu_bytes =
      rows * channel.step * source.mcu_width(0) >> (index == 0 ? 0 : source.channel_shift_x);
  return {channel.at(0, (run.row + 1) * rows) + run.column * mcu_bytes, run.mcus * mcu_bytes};
}

/// Huffman codes, and room for an instruction set to arrange them for its own lookups.
struct Codebook {
  alignas(64) std::array<std::uint64_t, 10240> arranged;
  jpeg::Codes codes;
};

/// All that is not JPEG.
struct StepKernels {
  TileKernel run;
  filters::Fft::Kernel fourier;
};

// Each but the first exists only in a build for its processor.
extern const StepKernels kScalarSteps;
extern const StepKernels kAvx2Steps;
extern const StepKernels kAvx512Steps;
extern const StepKernels kNeonSteps;
extern const jpeg::DecodeKernels kScalarDecoding;
extern const jpeg::DecodeKernels kAvx2Decoding;
extern const jpeg::DecodeKernels kAvx512Decoding;
extern const jpeg::DecodeKernels kNeonDecoding;

/// One instruction set's stages. The scalar ones define the results; none allocates or throws.
struct Kernels {
  std::string_view name;

  /// Converts a run's pixels to samples in `blocks.wide`.
  void (*load)(const jpeg::Source& source, Run run, Blocks& blocks);

  /// Transforms and quantizes `count` slots from the first of a component, and returns the next DC
  /// predictor. It may spoil the slots up to the next multiple of eight.
  int (*transform)(Blocks& blocks, int first_slot, int count, const jpeg::Quantizer& quantizer,
                   int predictor, const Prefetch& prefetch);

  /// Fills `arranged` from `codes`.
  void (*arrange)(Codebook& codebook);

  void (*code)(const Blocks& blocks, ScanOrder order, const Codebook& codebook,
               jpeg::BitWriter& writer);

  jpeg::Stuff stuff;

  const StepKernels* steps;
  Resampling::Kernel resample;
  const jpeg::DecodeKernels* decoding;
};

const Kernels& scalar_kernels();
void scalar_resample(const Resampling& resampling, int top);

// Each is null unless this processor can run it.
const Kernels* avx2_kernels();
const Kernels* avx512_kernels();
const Kernels* neon_kernels();

inline const Kernels& best_kernels() {
  for (const Kernels* kernels : {avx512_kernels(), avx2_kernels(), neon_kernels()}) {
    if (kernels != nullptr) return *kernels;
  }
  return scalar_kernels();
}

}  // namespace mjpegd::cpu
