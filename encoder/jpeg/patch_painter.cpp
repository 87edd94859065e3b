#include "encoder/jpeg/patch_painter.h"

#include <algorithm>

#include "encoder/base/text.h"
#include "encoder/jpeg/dct.h"

namespace mjpegd::jpeg {
namespace {

/// The patch in units of that size, rounded outward and cut to a plane.
Patch in_units(Patch patch, Size unit, Size plane) {
  const Point end = {
      std::min(divide_up(patch.corner.x + patch.size.width, unit.width), plane.width),
      std::min(divide_up(patch.corner.y + patch.size.height, unit.height), plane.height)};
  patch.corner = {patch.corner.x / unit.width, patch.corner.y / unit.height};
  patch.size = {end.x - patch.corner.x, end.y - patch.corner.y};
  return patch;
}

}  // namespace

PatchPainter::PatchPainter(const DecodeKernels& kernels, const BaselineJpeg& jpeg,
                           std::span<const Patch> patches)
    : kernels_(kernels), jpeg_(jpeg), touched_(jpeg.mcus()) {
  components_.reserve(jpeg.count());
  for (int c = 0; c < jpeg.count(); ++c) {
    const QuantizationTables::Steps& steps = jpeg.components[c].steps;
    Component& component = components_.emplace_back(
        Component{Dequantizer(steps), Quantizer(steps, std::min(c, 1), 0, Coding::standard),
                  jpeg.plane_size(c)});
    component.black = c == 0 ? 0 : 128;
    for (const Patch& patch : patches) {
      component.patches.push_back(in_units(patch, jpeg.subsampling(c), component.size));
      if (c > 0) component.patches.back().levels = nullptr;
    }
  }

  const Size mcu = {8 * jpeg.components[0].across, 8 * jpeg.components[0].down};
  const int across = jpeg.mcus_across();
  for (const Patch& patch : patches) {
    const Patch mcus = in_units(patch, mcu, {across, jpeg.mcus_down()});
    for (int y = mcus.corner.y; y < mcus.corner.y + mcus.size.height && mcus.size.width > 0; ++y) {
      const int first = y * across + mcus.corner.x;
      std::fill_n(touched_.begin() + first, mcus.size.width, 1);
      touched_mcus_ = std::min(touched_mcus_ + mcus.size.width, jpeg.mcus());
      end_ = std::max(end_, first + mcus.size.width);
    }
  }
}

void PatchPainter::paint(int mcu, std::int16_t* coefficients) {
  const int across = jpeg_.mcus_across();
  for (int c = 0; c < jpeg_.count(); ++c) {
    const BaselineJpeg::Component& blocks = jpeg_.components[c];
    for (int i = 0; i < blocks.across * blocks.down; ++i, coefficients += kBlockSize) {
      const Point corner = {8 * (mcu % across * blocks.across + i % blocks.across),
                            8 * (mcu / across * blocks.down + i / blocks.across)};
      paint_block(components_[c], corner, coefficients);
    }
  }
}

void PatchPainter::paint_block(Component& component, Point corner, std::int16_t* block) const {
  // Encoders fill a block outside the picture from its neighbours, so it tells of what they showed.
  if (corner.x >= component.size.width || corner.y >= component.size.height) {
    std::fill_n(block, kBlockSize, 0);
    return;
  }
  const Size visible = {std::min(component.size.width - corner.x, 8),
                        std::min(component.size.height - corner.y, 8)};
  constexpr std::size_t kStride = 8 * BlockRow::kGroup;
  std::array<std::uint8_t, 8 * kStride> samples;
  bool touched = false;
  bool flat = false;
  for (const Patch& patch : component.patches) {
    const int left = std::max(patch.corner.x - corner.x, 0);
    const int top = std::max(patch.corner.y - corner.y, 0);
    const int right = std::min(patch.corner.x + patch.size.width - corner.x, 8);
    const int bottom = std::min(patch.corner.y + patch.size.height - corner.y, 8);
    if (left >= right || top >= bottom) continue;
    const bool covers = Size{right - left, bottom - top} == visible;
    if (!std::exchange(touched, true) && !covers) {
      constexpr std::array<std::uint16_t, BlockRow::kGroup> kOnlyThis = {};
      kernels_.inverse(
          {block, kOnlyThis.data(), 1, component.dequantizer, 1, samples.data(), kStride});
    }
    flat = patch.levels == nullptr && (covers || flat);
    for (int y = top; y < bottom; ++y) {
      std::uint8_t* row = &samples[y * kStride + left];
      patch.levels == nullptr
          ? std::fill_n(row, right - left, component.black)
          : std::copy_n(&patch.levels[(corner.y + y) * patch.stride + corner.x + left],
                        right - left, row);
    }
  }
  if (!touched) return;

  if (flat) {
    // It is rounded away from grey, so that black decodes as black whatever the step.
    std::fill_n(block, kBlockSize, 0);
    block[0] = static_cast<std::int16_t>(
        -divide_up<int>(8 * (128 - component.black), component.quantizer.steps[0]));
    return;
  }
  // The samples outside the picture are made afresh, since they repeat those at its edge.
  Samples whole;
  for (std::ptrdiff_t y = 0; y < 8; ++y) {
    const std::uint8_t* row = &samples[std::min<std::size_t>(y, visible.height - 1) * kStride];
    std::copy_n(row, 8, &whole[8 * y]);
    std::fill_n(whole.begin() + 8 * y + visible.width, 8 - visible.width, row[visible.width - 1]);
  }
  transform(component, whole, block);
}

void PatchPainter::transform(Component& component, const Samples& samples, std::int16_t* block) {
  std::optional<Known>& known =
      component.known[std::hash<std::string_view>()(text_of(samples)) % component.known.size()];
  if (!known || known->samples != samples) {
    std::array<int, kBlockSize> wide;
    for (int i = 0; i < kBlockSize; ++i) wide[i] = 4 * samples[i % 8 * 8 + i / 8];
    dct(wide.data());
    component.quantizer(wide.data());
    std::ranges::copy(wide, known.emplace(Known{samples}).coefficients.begin());
  }
  std::ranges::copy(known->coefficients, block);
}

}  // namespace mjpegd::jpeg
