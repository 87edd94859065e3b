// The reference: these plain loops define the pixels of every instruction set.

#include "backends/cpu/simd/prelude.h"

#define MJPEGD_ISA scalar
#include "backends/cpu/simd/scatter.h"
#include "backends/cpu/simd/tally.h"
#include "backends/cpu/simd/tokenize.h"
#include "encoder/jpeg/idct.h"
#include "encoder/jpeg/to_rgb.h"

namespace mjpegd::cpu {
namespace scalar {
namespace {

/// A 16-bit integer that wraps, as a vector's lanes do.
struct Wrapping {
  std::int16_t value;

  static Wrapping of(int wide) { return {static_cast<std::int16_t>(wide)}; }
  friend Wrapping operator+(Wrapping a, Wrapping b) { return of(a.value + b.value); }
  friend Wrapping operator-(Wrapping a, Wrapping b) { return of(a.value - b.value); }
  friend Wrapping multiply_rounded(Wrapping a, int factor) {
    return of(mjpegd::multiply_rounded(a.value, factor));
  }
};

std::uint8_t clipped(int level) { return static_cast<std::uint8_t>(std::clamp(level, 0, 255)); }

template <int Shrink>
void inverse_block(const std::int16_t* block, const jpeg::Dequantizer& dequantizer,
                   std::uint8_t* out, std::size_t stride) {
  std::array<std::array<Wrapping, 8>, 8> by_v;
  for (int v = 0; v < 8; ++v) {
    for (int u = 0, i = v; u < 8; ++u, i += 8)
      by_v[v][u] =
          multiply_rounded(Wrapping::of(block[i] * dequantizer.steps[i]), jpeg::kIdctScale[i]);
    jpeg::shrinking_idct_pass<Shrink>(by_v[v].data());
  }
  for (int x = 0; x < 8 / Shrink; ++x) {
    std::array<Wrapping, 8> column;
    for (int v = 0; v < 8; ++v) column[v] = by_v[v][x];
    jpeg::shrinking_idct_pass<Shrink>(column.data());
    for (int y = 0; y < 8 / Shrink; ++y)
      out[y * stride + x] =
          clipped(multiply_rounded(column[y], 32768 >> jpeg::kIdctFractionBits).value + 128);
  }
}

void inverse(const jpeg::BlockRow& row) {
  const auto each = row.shrink == 1   ? inverse_block<1>
                    : row.shrink == 2 ? inverse_block<2>
                                      : inverse_block<4>;
  for (int i = 0; i < row.count; ++i)
    each(row.coefficients + row.starts[i], row.dequantizer, &row.out[i * 8 / row.shrink],
         row.stride);
}

void double_width(const std::uint8_t* near, const std::uint8_t* far, int count, std::uint8_t* out) {
  const auto column = [&](int x) { return jpeg::weigh<int>(near[x], far[x]); };
  for (int x = 0; x < 2 * count; ++x) {
    const int other = std::clamp(x / 2 + x % 2 * 2 - 1, 0, count - 1);
    out[x] = clipped(
        (jpeg::weigh(column(x / 2), column(other)) + jpeg::doubling_biases(near == far)[x % 2]) >>
        4);
  }
}

void to_rgb(const std::uint8_t* y, const std::uint8_t* cb, const std::uint8_t* cr, int count,
            jpeg::RgbOrder order, std::uint8_t* out) {
  const bool blue_first = order == jpeg::RgbOrder::bgr || order == jpeg::RgbOrder::bgra;
  for (int x = 0; x < count; ++x) {
    const std::array<int, 3> rgb = jpeg::rgb_of<int>(y[x], cb[x], cr[x]);
    for (int c = 0; c < 3; ++c) *out++ = clipped(rgb[blue_first ? 2 - c : c]);
    if (order >= jpeg::RgbOrder::rgba) *out++ = 255;
  }
}

}  // namespace
}  // namespace scalar

const jpeg::DecodeKernels kScalarDecoding = {scalar::tokenize<jpeg::Lanes::kCount>,
                                             scalar::tokenize<1>,
                                             scalar::scatter,
                                             scalar::tally,
                                             scalar::inverse,
                                             scalar::double_width,
                                             scalar::to_rgb};

}  // namespace mjpegd::cpu
