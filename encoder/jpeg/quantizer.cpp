#include "encoder/jpeg/quantizer.h"

#include <bit>

namespace mjpegd::jpeg {
namespace {

using Table = std::array<std::uint8_t, kBlockSize>;

// clang-format off
/// T.81 tables K.1 and K.2, row by row.
constexpr std::array<Table, kTableClasses> kStandardSteps = {{
    {16, 11, 10, 16,  24,  40,  51,  61,
     12, 12, 14, 19,  26,  58,  60,  55,
     14, 13, 16, 24,  40,  57,  69,  56,
     14, 17, 22, 29,  51,  87,  80,  62,
     18, 22, 37, 56,  68, 109, 103,  77,
     24, 35, 55, 64,  81, 104, 113,  92,
     49, 64, 78, 87, 103, 121, 120, 101,
     72, 92, 95, 98, 112, 100, 103,  99},
    {17, 18, 24, 47, 99, 99, 99, 99,
     18, 21, 26, 66, 99, 99, 99, 99,
     24, 26, 56, 99, 99, 99, 99, 99,
     47, 66, 99, 99, 99, 99, 99, 99,
     99, 99, 99, 99, 99, 99, 99, 99,
     99, 99, 99, 99, 99, 99, 99, 99,
     99, 99, 99, 99, 99, 99, 99, 99,
     99, 99, 99, 99, 99, 99, 99, 99}}};

/// These are flatter, and were searched for the fewest bytes at equal PSNR and butteraugli distance.
constexpr std::array<Table, kTableClasses> kCompactSteps = {{
    {18, 18, 21, 23, 26, 32, 37, 39,
     18, 20, 22, 25, 29, 38, 41, 41,
     21, 22, 24, 29, 38, 43, 44, 44,
     23, 25, 29, 32, 43, 44, 44, 44,
     26, 29, 38, 43, 44, 44, 44, 44,
     32, 38, 43, 44, 44, 44, 44, 44,
     37, 41, 44, 44, 44, 44, 44, 44,
     39, 41, 44, 44, 44, 44, 44, 44},
    {10, 23, 24, 33, 48, 48, 48, 48,
     23, 23, 25, 41, 48, 48, 48, 48,
     24, 25, 38, 48, 48, 48, 48, 48,
     33, 41, 48, 48, 48, 48, 48, 48,
     48, 48, 48, 48, 48, 48, 48, 48,
     48, 48, 48, 48, 48, 48, 48, 48,
     48, 48, 48, 48, 48, 48, 48, 48,
     48, 48, 48, 48, 48, 48, 48, 48}}};
// clang-format on

/// T.81's DCT of 8-bit samples gives no greater magnitude.
constexpr int kMostCoefficient = 1024;

/// In 256ths of a step, by the sum of the squares of the two frequencies: 0.105 + sqrt(sum) / 70.
/// A high frequency is mostly alone among zeros, where it costs more bits.
constexpr std::array<int, 99> kCompactDeadZones = [] {
  std::array<int, 99> zones{};
  for (int sum = 1, root = 0; sum < std::ssize(zones); ++sum) {
    while ((root + 1) * (root + 1) <= sum << 16) ++root;
    zones[sum] = 27 + (root + 35) / 70;
  }
  return zones;
}();

/// Ripples grow with the steps, and so does the overshoot that hides them. In quarter levels.
constexpr int kOvershootAtQuality50 = 90;
constexpr int kMostOvershoot = 128;

/// The factor by which `dct_pass` overstates each frequency, in 65536ths: 2 / cos(k pi / 16) for
/// the k of its rotation.
constexpr std::array<std::int64_t, 8> kPassGain = {185364, 133640, 141871, 157639,
                                                   185364, 157639, 141871, 133640};

/// The step of the k-th coefficient. As the scale rises from one whole percentage to the next, the
/// highest frequencies change first.
int step_at(int k, int base, Scale scale) {
  return std::clamp((base * ((scale + k) / kBlockSize) + 50) / 100, 1, 255);
}

/// Some viewers, and FFmpeg's RTP sender, look for markers even inside a table.
int unlike_a_marker(int step) {
  if (step == 0xC0 || step == 0xC4) return step - 1;
  return step >= 0xD8 && step <= 0xDB ? 0xDC : step;
}

}  // namespace

Scale scale_for_quality(int quality) {
  return kBlockSize * (quality < 50 ? 5000 / quality : 200 - 2 * quality);
}

int nearest_quality(Scale scale) {
  int quality = 100;
  while (quality > 1 && 2 * scale > scale_for_quality(quality) + scale_for_quality(quality - 1)) {
    --quality;
  }
  return quality;
}

QuantizationTables::Steps scaled_steps(int table_class, Scale scale, Coding coding) {
  const Table& base = (coding == Coding::compact ? kCompactSteps : kStandardSteps)[table_class];
  QuantizationTables::Steps steps{};
  for (int k = 0; k < kBlockSize; ++k)
    steps[k] =
        static_cast<std::uint8_t>(step_at(k, base[kZigzag[k] % 8 * 8 + kZigzag[k] / 8], scale));
  return steps;
}

Quantizer::Quantizer(const QuantizationTables::Steps& table, int table_class, Scale scale,
                     Coding coding, bool keep_steps)
    : has_dead_zone(coding == Coding::compact) {
  if (coding == Coding::compact && table_class == 0)
    overshoot = std::min(kOvershootAtQuality50 * scale / scale_for_quality(50), kMostOvershoot);
  for (int k = 0; k < kBlockSize; ++k) {
    const int index = kZigzag[k];
    const int u = index / 8;
    const int v = index % 8;
    int step = table[k];
    if (!keep_steps && k > 0 && steps[k - 1] == 0xFF) step = unlike_a_marker(step);
    steps[k] = static_cast<std::uint8_t>(step);
    // A DC is coded as a difference, which has twice the range.
    if (k == 0 || kMostCoefficient / step + 1 >= kLargeCoefficient)
      large_rows = std::max(large_rows, u + 1);

    const std::int64_t gain = (kPassGain[u] * kPassGain[v] + (1 << 19)) >> 20;  // In 4096ths.
    // In 65536ths, and counting the samples' two fractional bits.
    auto divisor = static_cast<std::uint64_t>(step * gain * 16 * 4);
    // Contrast errs upwards by a 2048th, so that the edges of text land on the decoder's clamps.
    if (k > 0) divisor -= divisor / 2048;
    const int shift = static_cast<int>(std::bit_width(divisor - 1)) - 18;
    // Ties go away from zero, which keeps white white.
    mantissa[index] = static_cast<std::int16_t>((std::uint64_t{1} << (32 + shift)) / divisor + 1);
    power_of_two[index] = static_cast<std::int16_t>(0x8000 >> shift);
    dead_zone[index] = static_cast<std::int16_t>(
        has_dead_zone ? divisor * kCompactDeadZones[u * u + v * v] >> 24 : 0);
  }
}

}  // namespace mjpegd::jpeg
