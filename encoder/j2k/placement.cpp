#include "encoder/j2k/placement.h"

#include <algorithm>

namespace mjpegd::j2k {
namespace {

/// A bit and a half for each bit of each sample, and room for what one stripe might take.
int code_capacity(const Block& block) {
  return block.width * block.height * (block.most_planes + 1) * 3 / 16 + 32 * block.width + 32;
}

/// The components as the wavelet reads them, with the steps that make them.
template <class T>
std::vector<Plane<T>> components_of(const Frame& frame, const Layout& layout,
                                    const std::uint8_t* pixels, Arena& workspace,
                                    Placement& placement) {
  const int bands = frame.format.bands;
  std::vector<Plane<T>> planes;
  for (int c = 0; c < layout.components; ++c) {
    Plane<T>& plane = planes.emplace_back(channel_plane<T>(frame, bands > 1 ? 0 : c, pixels));
    if (bands > 1) plane.data += c * frame.layout.band_bytes;
    if (!layout.eigen_bands) plane.bias = 1 << (plane.depth - 1);
  }
  if (!layout.colour_transform && !layout.eigen_bands && layout.levels > 0) return planes;

  std::vector<Plane<T>> made;
  made.reserve(planes.size());
  for (const Plane<T>& plane : planes) made.push_back(workspace.plane<T>(plane.size));
  if constexpr (std::is_floating_point_v<T>) {
    if (layout.eigen_bands) {
      const Cube cube = {planes[0], frame.layout.band_bytes, bands};
      const int count = std::min(layout.size.width * layout.size.height, +Placement::kMostPicks);
      const auto picks = workspace.plane<std::uint16_t>({count, bands});
      const std::size_t entries = std::size_t{1} * bands * (bands + 1);
      placement.sampling = {{bands}, cube, picks};
      placement.summing = {{bands}, picks, workspace.take<std::uint64_t>(entries)};
      placement.matrix = workspace.take<float>(entries);
      add_step(
          placement.transforms, 0,
          Project{cube, {made[0], made[0].stride * layout.size.height, bands}, placement.matrix});
      return made;
    }
  }
  const int at_once = layout.colour_transform ? 3 : 1;
  for (int c = 0; c < layout.components; c += at_once) {
    Import<T> step{.count = at_once};
    std::copy_n(&planes[c], at_once, step.from.begin());
    std::copy_n(&made[c], at_once, step.to.begin());
    add_step(placement.transforms, 0, step);
  }
  return made;
}

template <class T>
void place_transforms(const Frame& frame, const Layout& layout, const std::uint8_t* pixels,
                      Arena& workspace, Placement& placement) {
  const std::vector<Plane<T>> components =
      components_of<T>(frame, layout, pixels, workspace, placement);
  const std::size_t first_stage = placement.transforms.size();
  std::vector<std::array<Lift<T>, Layout::kMaxLevels>> lifts(components.size());
  for (std::size_t c = 0; c < components.size(); ++c) {
    lifts[c][0].bands[0] = components[c];
    for (int level = 0; level < layout.levels; ++level) {
      Lift<T>& lift = lifts[c][level];
      lift.picture = level == 0 ? components[c] : lifts[c][level - 1].bands[0];
      for (Plane<T>& band : lift.bands) band = workspace.plane<T>(halved(lift.picture.size));
      add_step(placement.transforms, first_stage + level, lift);
    }
  }

  for (const Band& band : layout.bands) {
    const Plane<T>& plane = lifts[band.component][band.level].bands[band.orientation];
    const Tiles tiles = band.tiles();
    for (int i = 0; i < tiles.count(); ++i) {
      const Area area = tiles[i];
      placement.blocks.push_back(
          {.samples = plane.data == nullptr ? nullptr : plane.bytes(area.y) + area.x * sizeof(T),
           .stride = plane.stride,
           .width = area.width,
           .height = area.height,
           .orientation = band.orientation,
           .most_planes = std::min(band.planes, +kMaxPlanes),
           .per_step = layout.reversible ? 0 : static_cast<float>(1 / band.step)});
    }
  }
}

}  // namespace

Placement::Placement(const Frame& frame, const Layout& layout, const std::uint8_t* pixels,
                     Arena& workspace) {
  // The joined codes take the place of the coefficients.
  const std::size_t start = workspace.used();
  auto* joined = workspace.take<std::uint8_t>(0);
  (layout.reversible ? place_transforms<std::int32_t>
                     : place_transforms<float>)(frame, layout, pixels, workspace, *this);
  std::size_t capacity = 0;
  for (Block& block : blocks) capacity += block.capacity = code_capacity(block);
  workspace.take<std::uint8_t>(capacity - std::min(capacity, workspace.used() - start));
  for (Block& block : blocks) {
    auto* slot = workspace.take<std::uint8_t>(1 + block.capacity);
    block.code = slot == nullptr ? nullptr : slot + 1;
  }

  const ForEach all = {layout.blocks()};
  const Block* listed = workspace.take<Block>(all.count);
  survey = {all, listed, workspace.take<Magnitudes>(all.count)};
  coding = {all, listed, workspace.take<CodedBlock>(all.count), workspace.take<CoderTables>(1)};
  joining = {all, listed, workspace.take<std::uint64_t>(all.count + 1), joined};
}

}  // namespace mjpegd::j2k
