// The reference: these plain loops define the bytes of every back end.

#include "backends/cpu/kernels.h"

#include <algorithm>
#include <numeric>

#include "encoder/jpeg/dct.h"
#include "encoder/jpeg/deringing.h"

namespace mjpegd::cpu {
namespace {

void load(const jpeg::Source& source, Run run, Blocks& blocks) {
  for (int c = 0; c < source.components; ++c) {
    const int width = source.mcu_width(c);
    const int height = source.mcu_height(c);
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < run.mcus * width; ++x) {
        const int sample = source.sample(c, run.column * width + x, run.row * height + y);
        blocks.wide[Blocks::sample_offset(source, c, x, y)] = static_cast<std::int16_t>(sample);
      }
    }
  }
}

int transform(Blocks& blocks, int first_slot, int count, const jpeg::Quantizer& quantizer,
              int predictor, const Prefetch& /*prefetch*/) {
  for (int slot = first_slot; slot < first_slot + count; ++slot) {
    const auto wide = [&](int index) -> std::int16_t& {
      return blocks.wide[Blocks::offset(slot, index / 8) + index % 8];
    };
    std::array<int, jpeg::kBlockSize> block{};
    for (int i = 0; i < jpeg::kBlockSize; ++i) block[i] = wide(i % 8 * 8 + i / 8);
    std::ranges::transform(
        block, block.begin(),
        jpeg::Deringer(std::reduce(block.begin(), block.end()), quantizer.overshoot));
    jpeg::dct(block.data());
    quantizer(block.data());
    block[0] -= predictor;
    predictor += block[0];

    blocks.nonzero[slot] = 1;
    for (int k = 0; k < jpeg::kBlockSize; ++k) {
      const int value = block[jpeg::kZigzag[k]];
      wide(jpeg::kZigzag[k]) = static_cast<std::int16_t>(value);
      blocks.narrow[slot * jpeg::kBlockSize + k] =
          static_cast<std::int8_t>(std::clamp(value, -128, 127));
      blocks.nonzero[slot] |= std::uint64_t{value != 0} << k;
    }
  }
  return predictor;
}

void arrange(Codebook& /*codebook*/) {}

void code(const Blocks& blocks, ScanOrder order, const Codebook& codebook,
          jpeg::BitWriter& writer) {
  for (const int slot : order) {
    const auto& codes = codebook.codes[slot / Blocks::kFirstChromaSlot];
    jpeg::emit_block(
        blocks.nonzero[slot], blocks.coefficient(slot, 0),
        [&](int k) { return blocks.coefficient(slot, k); },
        [&](int symbol, jpeg::Amplitude amplitude) { writer.put({codes[symbol], amplitude}); });
  }
}

std::uint8_t* stuff(const std::uint8_t* in, std::size_t count, int shift, std::uint8_t* out) {
  for (const std::uint8_t* end = in + count; in < end; ++in) {
    const auto byte = static_cast<std::uint8_t>((in[-1] << 8 | in[0]) >> shift);
    *out++ = byte;
    if (byte == 0xFF) *out++ = 0;
  }
  return out;
}

}  // namespace

const Kernels& scalar_kernels() {
  static constexpr Kernels kKernels = {
      "scalar", load,          transform,       arrange,         code,
      stuff,    &kScalarSteps, scalar_resample, &kScalarDecoding};
  return kKernels;
}

}  // namespace mjpegd::cpu
