#include "encoder/j2k/layout.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "encoder/base/arithmetic.h"

namespace mjpegd::j2k {
namespace {

/// The energy of the 9/7 wavelet's basis functions in one direction, by level: low, and high.
constexpr std::array<std::array<double, 2>, Layout::kMaxLevels> kEnergies = {
    {{1.9659, 0.5202}, {4.1224, 0.9672}, {8.4167, 2.0793}, {16.9356, 4.3005}, {33.9249, 8.6867}}};
/// The same for the irreversible colour transform, as a mean over red, green and blue.
constexpr std::array kColourEnergies = {1.0, 1.0861, 0.8252};

/// The quantizer's step, in the picture's own levels. A smooth photograph gets about the PSNR of a
/// JPEG of that quality, and a detailed one more.
double step_for(int quality, int depth) {
  const double percent = quality < 50 ? 5000.0 / quality : 200 - 2 * quality;
  return std::max(std::ldexp(0.75 * std::sqrt(percent) + 0.02 * percent, depth - 8), 1.0);
}

void choose_step(Band& band, const Layout& layout, double picture_step) {
  const int range = layout.depth + std::popcount(static_cast<unsigned>(band.orientation));
  band.step_size = {range, 0};
  if (!layout.reversible) {
    const auto& energies = kEnergies[band.level];
    const double energy =
        layout.levels == 0 ? 1 : energies[band.orientation % 2] * energies[band.orientation / 2];
    const double wanted = std::min(picture_step / std::sqrt(energy), std::ldexp(1.0, range));
    const int power = std::ilogb(wanted);
    band.step_size = {range - power, static_cast<int>(std::ldexp(wanted, 11 - power)) - 2048};
    band.step = std::ldexp(2048 + band.step_size.mantissa, power - 11);
    band.weight = energy * band.step * band.step *
                  (layout.colour_transform ? kColourEnergies[band.component] : 1);
  }
  band.planes = layout.guard_bits + band.step_size.exponent - 1;
}

}  // namespace

Layout::Layout(const FrameFormat& format, const Settings& settings)
    : size{format.width, format.height},
      components(format.bands * format.pixels->channel_count()),
      shift_x(format.pixels->chroma_shift_x),
      shift_y(format.pixels->chroma_shift_y),
      reversible(settings.lossless),
      colour_transform(format.pixels->family == PixelFormat::Family::rgb),
      eigen_bands(settings.klt && components > 1),
      depth(format.pixels->depth),
      guard_bits(reversible && colour_transform ? 3 : 2),
      quality(reversible || settings.bitrate > 0 ? 100 : settings.quality) {
  const double picture_step = step_for(quality, depth);
  // An eigen-band's range, on either side of the mean, is up to sqrt(bands) times a band's.
  if (eigen_bands) depth += 1 + static_cast<int>(std::bit_width(components - 1U) + 1) / 2;
  const Size least = component_size(components - 1);
  levels = std::min(std::ilogb(std::min(least.width, least.height)), +kMaxLevels);

  for (int resolution = 0; resolution <= levels; ++resolution) {
    for (int c = 0; c < components; ++c) {
      for (int orientation = resolution == 0 ? 0 : 1; orientation < (resolution == 0 ? 1 : 4);
           ++orientation) {
        const auto side = [&](int length, int high) {
          const int whole = shift_up(length, levels - resolution);
          return resolution == 0 ? whole : (whole + 1 - high) / 2;
        };
        const Size full = component_size(c);
        Band band{.component = c,
                  .level = std::max(levels - std::max(resolution, 1), 0),
                  .orientation = orientation,
                  .size = {side(full.width, orientation % 2), side(full.height, orientation / 2)},
                  .first_block = bands.empty() ? 0 : blocks()};
        band.blocks = {divide_up(band.size.width, kBlockSide),
                       divide_up(band.size.height, kBlockSide)};
        choose_step(band, *this, picture_step);
        bands.push_back(band);
      }
    }
  }
}

Size Layout::component_size(int component) const {
  return component == 0 ? size
                        : Size{shift_up(size.width, shift_x), shift_up(size.height, shift_y)};
}

}  // namespace mjpegd::j2k
