#include "engine/holder.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "encoder/settings.h"
#include "engine/period.h"

namespace mjpegd {
namespace {

constexpr int kRegionWidth = 32;

// A region has changed if one of its samples in the thumbnail, the mean of two by two of them, or
// the RMS of them all has moved by this many deviations of the noise.
constexpr float kMostOfOne = 6;
constexpr float kMostOfFour = 3.5;
constexpr float kMostOfAll = 2.4F;
/// Each change beside a region, or in it a frame ago, lowers those bounds by this share. So the
/// faint edges and the plain middle of what moves go with it.
constexpr float kNearChange = 0.13F;

/// A region's size in the samples of one plane of the thumbnail.
Size in_thumbnail(Size region, const Scene& scene, int channel) {
  const PixelFormat& pixels = *scene.thumbnails[0].picture->format.pixels;
  return {region.width / SceneReader::kShrink >> (channel == 0 ? 0 : pixels.chroma_shift_x),
          region.height / SceneReader::kShrink >> (channel == 0 ? 0 : pixels.chroma_shift_y)};
}

/// `change_at(x, y)` is in deviations of the noise. A distance of 1 is the most that counts as
/// noise.
template <class ChangeAt>
float distance_within(Point corner, Point end, ChangeAt change_at) {
  float squares = 0;
  float most_of_one = 0;
  float most_of_four = 0;
  int count = 0;
  for (int y = corner.y; y < end.y; y += 2) {
    for (int x = corner.x; x < end.x; x += 2, count += 4) {
      float sum = 0;
      for (const float change :
           {change_at(x, y), change_at(x + 1, y), change_at(x, y + 1), change_at(x + 1, y + 1)}) {
        sum += change;
        squares += change * change;
        most_of_one = std::max(most_of_one, std::abs(change));
      }
      most_of_four = std::max(most_of_four, std::abs(sum) / 4);
    }
  }
  return std::max({most_of_one / kMostOfOne, most_of_four / kMostOfFour,
                   std::sqrt(squares / static_cast<float>(count)) / kMostOfAll});
}

}  // namespace

Result<std::shared_ptr<const Frame>> Holder::hold(const Frame& frame,
                                                  const std::shared_ptr<const Scene>& scene) {
  const std::shared_ptr<Frame> out = TRY(frames_.allocate(frame.format, Priority::recording));
  out->stamp = frame.stamp;
  out->shake = frame.shake;
  if (held_ && held_->format == out->format && scene->is_comparable_with(*last_scene_) &&
      scene->noise) {
    changed_ = find_changes(distances(*scene, *scene->noise));
    Regions renewed = changed_;
    add_rows_that_are_due(renewed, period_of(frame.stamp, frame.format));
    compose(renewed, frame, *out);
    renew_thumbnail(renewed, *scene);
  } else {
    copy_pixels(frame, *out);
    start_over(frame, scene);
  }
  held_ = out;
  last_scene_ = scene;
  return held_;
}

void Holder::start_over(const Frame& frame, const std::shared_ptr<const Scene>& scene) {
  // A region is as high as an MCU, since that is coded and sent as a whole.
  const bool two_high =
      resolve_sampling(Sampling::source, *frame.format.pixels) == Sampling::yuv420;
  region_ = {kRegionWidth, two_high ? 16 : 8};
  grid_ = {divide_up(frame.format.width, region_.width),
           divide_up(frame.format.height, region_.height)};
  changed_.assign(static_cast<std::size_t>(grid_.width) * grid_.height, 0);
  next_row_ = 0;
  for (int c = 0; c < scene->channels(); ++c) {
    const Size size = scene->thumbnails[0].plane(c).size;
    thumbnail_[c].resize(static_cast<std::size_t>(size.width) * size.height);
  }
  renew_thumbnail(Regions(changed_.size(), 1), *scene);
}

std::vector<float> Holder::distances(const Scene& scene, const Scene::Noise& noise) const {
  std::vector<float> all(changed_.size());
  for (int c = 0; c < scene.channels(); ++c) {
    const Plane<std::uint8_t> now = scene.thumbnails[0].plane(c);
    const Size region = in_thumbnail(region_, scene, c);
    NoiseByLevel::Deviations weights;
    std::ranges::transform(noise[c], weights.begin(),
                           [](float deviation) { return 1 / deviation; });
    // Past the edges, the last sample repeats.
    const auto change_at = [&](int x, int y) {
      x = std::min(x, now.size.width - 1);
      y = std::min(y, now.size.height - 1);
      const int first = now.row(y)[x];
      const int second = thumbnail_[c][static_cast<std::size_t>(y) * now.size.width + x];
      return static_cast<float>(first - second) *
             weights[(first + second) / (2 * NoiseByLevel::kLevelsInBand)];
    };
    for (int index = 0; index < std::ssize(all); ++index) {
      const Point corner = {index % grid_.width * region.width,
                            index / grid_.width * region.height};
      const Point end = {std::min(corner.x + region.width, now.size.width),
                         std::min(corner.y + region.height, now.size.height)};
      all[index] = std::max(all[index], distance_within(corner, end, change_at));
    }
  }
  return all;
}

Holder::Regions Holder::find_changes(const std::vector<float>& distance) const {
  Regions changed(distance.size());
  for (int index = 0; index < std::ssize(distance); ++index) {
    const int x = index % grid_.width;
    const auto moves = [&](int other) {
      return other >= 0 && other < std::ssize(distance) && distance[other] > 1;
    };
    const std::array around = {changed_[index] != 0, moves(index - grid_.width),
                               moves(index + grid_.width), x > 0 && moves(index - 1),
                               x + 1 < grid_.width && moves(index + 1)};
    const auto count = static_cast<float>(std::ranges::count(around, true));
    changed[index] = distance[index] > 1 - kNearChange * count ? 1 : 0;
  }
  return changed;
}

/// Whole rows are renewed together, since those cost a patch the fewest bytes.
void Holder::add_rows_that_are_due(Regions& renewed, std::chrono::duration<double> period) {
  // A row waits for the first frame after its turn, which may be a period later.
  const double share = period / std::max(kRenewal - period, period);
  const double end = next_row_ + share * grid_.height;
  for (auto row = static_cast<int>(next_row_); row < static_cast<int>(end); ++row)
    std::fill_n(renewed.begin() + std::ptrdiff_t{row % grid_.height} * grid_.width, grid_.width, 1);
  next_row_ = std::fmod(end, grid_.height);
}

void Holder::renew_thumbnail(const Regions& renewed, const Scene& scene) {
  for (int c = 0; c < scene.channels(); ++c) {
    const Plane<std::uint8_t> now = scene.thumbnails[0].plane(c);
    const Size region = in_thumbnail(region_, scene, c);
    for (int y = 0; y < now.size.height; ++y) {
      const std::uint8_t* flag =
          &renewed[static_cast<std::size_t>(y / region.height) * grid_.width];
      std::uint8_t* row = &thumbnail_[c][static_cast<std::size_t>(y) * now.size.width];
      for (int x = 0; x < now.size.width; x += region.width) {
        if (*flag++ != 0)
          std::copy_n(now.row(y) + x, std::min(region.width, now.size.width - x), row + x);
      }
    }
  }
}

void Holder::compose(const Regions& renewed, const Frame& frame, Frame& out) const {
  const PixelFormat& pixels = *frame.format.pixels;
  for (int p = 0; p < out.layout.plane_count; ++p) {
    const auto channel = std::ranges::find(pixels.channels, p, &PixelFormat::Channel::plane);
    const bool chroma = channel != pixels.channels.begin();
    const std::size_t region_bytes =
        channel->step * region_.width >> (chroma ? pixels.chroma_shift_x : 0);
    const int region_rows = region_.height >> (chroma ? pixels.chroma_shift_y : 0);
    const auto row_of = [p](const Frame& of, int y) {
      return &of.bytes[of.layout.planes[p].offset + y * of.layout.planes[p].stride];
    };
    const FrameLayout::Plane& plane = out.layout.planes[p];
    for (int y = 0; y < plane.rows; ++y) {
      const std::span flags(&renewed[static_cast<std::size_t>(y / region_rows) * grid_.width],
                            grid_.width);
      for (auto run = flags.begin(); run != flags.end();) {
        const auto end = std::find(run, flags.end(), *run ^ 1);
        const std::size_t first = (run - flags.begin()) * region_bytes;
        const std::size_t last = std::min((end - flags.begin()) * region_bytes, plane.row_bytes);
        std::memcpy(row_of(out, y) + first, row_of(*run != 0 ? frame : *held_, y) + first,
                    last - first);
        run = end;
      }
    }
  }
}

}  // namespace mjpegd
