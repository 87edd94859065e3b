#include "engine/scaling.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "encoder/base/arithmetic.h"
#include "encoder/settings.h"
#include "engine/geometry.h"

namespace mjpegd {
namespace {

/// One channel along one side of a picture.
struct Axis {
  int pixels = 0;
  int shift = 0;  ///< log2 of the pixels to a sample.

  [[nodiscard]] int samples() const { return shift_up(pixels, shift); }
};

/// For a side that is only turned.
Taps single_taps(int samples, bool mirrored) {
  Taps taps = {
      .samples = samples, .count = 1, .first = std::vector<int>(round_up(samples, Taps::kGroup))};
  for (int i = 0; i < std::ssize(taps.first); ++i) {
    const int place = std::min(i, samples - 1);
    taps.first[i] = mirrored ? samples - 1 - place : place;
  }
  taps.weights.assign(samples, INT16_MAX);
  taps.weights.resize(taps.first.size());
  return taps;
}

/// It counts in whole numbers, so that every machine gets the same weights. Past the edges, the
/// last sample repeats.
Taps triangle_taps(Axis from, Axis to, bool mirrored) {
  if (from.pixels == to.pixels && from.shift == to.shift)
    return single_taps(to.samples(), mirrored);
  const std::int64_t source_step = 2 * std::int64_t{to.pixels} << from.shift;
  const std::int64_t step = 2 * std::int64_t{from.pixels} << to.shift;
  const std::int64_t radius = std::max(step, source_step);
  // Mirroring puts first the chroma sample that hangs over an odd edge. At the same size that is
  // left as it is, so that turning changes no sample.
  const int overhang =
      mirrored && from.pixels != to.pixels ? (to.samples() << to.shift) - to.pixels : 0;
  const std::int64_t origin = (step - source_step) / 2 - std::int64_t{2} * overhang * from.pixels;
  const auto centre_of = [&](int i) { return origin + i * step; };
  const auto first_after = [&](std::int64_t place) {
    return static_cast<int>((place + 2 * radius * source_step) / source_step - 2 * radius + 1);
  };

  Taps taps = {.samples = to.samples(),
               .first = std::vector<int>(round_up(to.samples(), Taps::kGroup))};
  for (int i = 0; i < to.samples(); ++i) {
    const int count = first_after(centre_of(i) + radius - 1) - first_after(centre_of(i) - radius);
    taps.count = std::max(taps.count, std::min(count, from.samples()));
  }
  taps.weights.resize(taps.first.size() * taps.count);
  for (int i = 0; i < to.samples(); ++i) {
    const std::int64_t centre = centre_of(i);
    const int begin = first_after(centre - radius);
    const int end = first_after(centre + radius - 1);
    const auto weight_of = [&](int j) { return radius - std::abs(j * source_step - centre); };
    std::int64_t total = 0;
    for (int j = begin; j < end; ++j) total += weight_of(j);

    const std::size_t place = mirrored ? to.samples() - 1 - i : i;
    const int first = taps.first[place] = std::clamp(begin, 0, from.samples() - taps.count);
    // Rounding the running sum makes the weights add up, so a flat picture stays as it is.
    std::int64_t sum = 0;
    for (int j = begin, given = 0; j < end; ++j) {
      sum += weight_of(j);
      const int share = static_cast<int>((sum * INT16_MAX + total / 2) / total) - given;
      std::int16_t& weight =
          taps.weights[place * taps.count + std::clamp(j, 0, from.samples() - 1) - first];
      weight = static_cast<std::int16_t>(weight + share);
      given += share;
    }
  }
  std::fill(taps.first.begin() + taps.samples, taps.first.end(), taps.first[taps.samples - 1]);
  return taps;
}

/// One for each plane of the source, or for each channel if those that share a plane differ in
/// height.
std::vector<Resampling> plan_resamplings(const Frame& from, Frame& to, Turn turn) {
  const PixelFormat& in = *from.format.pixels;
  const PixelFormat& out = *to.format.pixels;
  const int bytes = in.depth > 8 ? 2 : 1;
  std::vector<Resampling> all;
  for (int c = 0; c < in.channel_count(); ++c) {
    Axis across = {to.format.width, c == 0 ? 0 : out.chroma_shift_x};
    Axis down = {to.format.height, c == 0 ? 0 : out.chroma_shift_y};
    if (turn.transposed) std::swap(across, down);
    const PixelFormat::Channel& channel = in.channels[c];
    const FrameLayout::Plane& source = from.layout.planes[channel.plane];
    const std::uint8_t* plane = &from.bytes[source.offset];
    if (all.empty() || all.back().plane != plane || all.back().down.samples != down.samples()) {
      all.push_back({.plane = plane,
                     .stride = source.stride,
                     .samples = static_cast<int>(source.row_bytes) / bytes,
                     .deep = in.depth > 8,
                     .spare_bits = in.high_bits ? 0 : 16 - in.depth,
                     .down = triangle_taps({from.format.height, c == 0 ? 0 : in.chroma_shift_y},
                                           down, turn.from_the_bottom),
                     .transposed = turn.transposed});
    }
    const FrameLayout::Plane& target = to.layout.planes[out.channels[c].plane];
    all.back().channels.push_back(
        {channel.offset / bytes, channel.step / bytes,
         triangle_taps({from.format.width, c == 0 ? 0 : in.chroma_shift_x}, across,
                       turn.from_the_right),
         &to.bytes[target.offset], target.stride});
  }
  return all;
}

}  // namespace

const PixelFormat* scalable_format(const FrameFormat& format, bool quarter_turn) {
  const PixelFormat& pixels = *format.pixels;
  if (pixels.family == PixelFormat::Family::rgb) return find_pixel_format("gbrp");
  const Sampling sampling = resolve_sampling(Sampling::source, pixels);
  if (sampling == Sampling::gray) return find_pixel_format("gray");
  if (sampling == Sampling::yuv444) return find_pixel_format("i444");
  if (sampling == Sampling::yuv420) return find_pixel_format("i420");
  // The last row of an odd height would be mirrored into the chroma of its neighbour.
  return find_pixel_format(!quarter_turn ? "i422" : format.height % 2 == 0 ? "i420" : "i444");
}

void scale_and_turn(const Frame& from, Frame& to, int degrees, std::optional<Flip> flip,
                    Resampling::Kernel kernel, WorkerPool& workers) {
  const std::vector<Resampling> resamplings = plan_resamplings(from, to, Turn::of(degrees, flip));
  const auto planes = static_cast<int>(resamplings.size());
  const int strips = divide_up(resamplings[0].down.samples, Resampling::kStripRows);
  workers.parallel_for(planes * strips, [&](int index) {
    const Resampling& resampling = resamplings[index / strips];
    const int top = index % strips * Resampling::kStripRows;
    if (top < resampling.down.samples) kernel(resampling, top);
  });
}

}  // namespace mjpegd
