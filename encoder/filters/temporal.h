#pragma once

#include "encoder/filters/bilateral.h"

namespace mjpegd::filters {

/// Nine differences of up to this much add up within 16 bits.
inline constexpr std::int16_t kMostCellDifference = INT16_MAX / 9;

/// A channel's own bytes, as samples.
template <class V>
struct ByteSamples {
  static constexpr int kScale = kShortBits - 8;
  Window<std::uint8_t> bytes;

  [[nodiscard]] MJPEGD_SHARED V load(int x, int y) const {
    return V::load_bytes(bytes[y] + x) << kScale;
  }
  MJPEGD_SHARED void store(int x, int y, V value) const {
    ((value + V(1 << kScale >> 1)) >> kScale).store_bytes(bytes[y] + x);
  }
};

template <class V>
struct FetchedSamples {
  Window<std::int16_t> window;

  [[nodiscard]] MJPEGD_SHARED V load(int x, int y) const { return V::load(window[y] + x); }
  MJPEGD_SHARED void store(int x, int y, V value) const { value.store(window[y] + x); }
};

/// Calls `work(samples)` for the whole cells that cover an area. These steps do so little that a
/// copy would double their time, so a plane of bytes is worked on where it lies, if vectors fit it.
template <bool Changes, class Team, class Work>
MJPEGD_SHARED void with_samples(const Team& team, const Plane<std::int16_t>& picture, Area area,
                                Scratch& scratch, Work work) {
  using V = typename Team::Lanes;
  const Area cells = {area.x, area.y, round_up(area.width, +kCellSide),
                      round_up(area.height, +kCellSide)};
  if (picture.step == 1 && cells.width % V::kLanes == 0 &&
      cells.x + cells.width <= picture.size.width && cells.y + cells.height <= picture.size.height)
    return work(ByteSamples<V>{{picture.bytes(area.y) + area.x, static_cast<int>(picture.stride)}});
  const auto window = scratch.take<std::int16_t>(cells.width, cells.height);
  fetch(team, picture, cells, Edge::repeat, window);
  work(FetchedSamples<V>{window});
  if (Changes) put(team, window, area, picture);
}

template <class Team>
MJPEGD_SHARED void run_tile(const Team& team, const CompareCells& step, Area area) {
  using V = typename Team::Lanes;
  const int rows = area.height / kCellSide;
  Scratch scratch(team.scratch());
  const auto sums = scratch.take<std::int16_t>(area.width, rows);
  with_samples<false>(team, step.picture, area, scratch, [&](auto samples) {
    team.rows(rows, [&](int y, auto columns) {
      const std::int16_t* before = step.average.row(area.y + kCellSide * y) + area.x;
      const auto pitch = static_cast<int>(step.average.stride / sizeof *before);
      std::int16_t* out = sums[y];
      columns.wide(area.width, [=](int x) {
        V sum(0);
        MJPEGD_UNROLL
        for (int i = 0; i < kCellSide; ++i) {
          const V a = samples.load(x, kCellSide * y + i);
          const V b = V::load(before + i * pitch + x);
          sum = sum + (max(a, b) - min(a, b));
        }
        (sum >> 2).store(out + x);
      });
    });
  });
  team.rows(rows, [&](int y, auto columns) {
    const std::int16_t* in = sums[y];
    std::int16_t* out = step.differences.row(area.y / kCellSide + y) + area.x / kCellSide;
    columns(0, area.width / kCellSide, [=](int x) {
      const std::int16_t sum = narrow(in[4 * x] + in[4 * x + 1] + in[4 * x + 2] + in[4 * x + 3]);
      out[x] = std::min<std::int16_t>(narrow(sum >> 2), +kMostCellDifference);
    });
  });
}

template <class Team>
MJPEGD_SHARED void run_tile(const Team& team, const WeighCells& step, Area area) {
  using V = typename Team::Lanes;
  Scratch scratch(team.scratch());
  const auto differences = scratch.take<std::int16_t>(area.width + 2, area.height + 2);
  const auto ceilings = scratch.take<std::int16_t>(area.width, area.height);
  fetch(team, step.differences, {area.x - 1, area.y - 1, area.width + 2, area.height + 2},
        Edge::repeat, differences);
  const bool chroma = step.luma_weights.data != nullptr;
  if (chroma) {
    team.rows(area.height, [&](int y, auto columns) {
      const std::int16_t* luma = step.luma_weights.row((area.y + y) << step.luma_shift.y);
      const int shift = step.luma_shift.x;
      std::int16_t* out = ceilings[y];
      columns.few(0, area.width, [=](int x) { out[x] = luma[(area.x + x) << shift]; });
    });
  }

  const V noise(9 * step.noise);
  const V slope(step.noise == 0 ? 0 : INT16_MAX / (9 * step.noise));
  team.rows(area.height, [&](int y, auto columns) {
    const std::int16_t* around = differences[y];
    const std::int16_t* ceiling = ceilings[y];
    std::int16_t* weights = step.weights.row(area.y + y) + area.x;
    columns.wide(area.width, [=](int x) {
      V sum(0);
      MJPEGD_UNROLL
      for (int i = 0; i < 9; ++i)
        sum = sum + V::load(around + i / 3 * differences.pitch + i % 3 + x);
      const V stillness = max(min(noise + noise - sum, noise), V(0)) * slope;
      // Starting from 0, the weight grows much as in a plain running mean, up to seven eighths.
      const V weight = min((V::load(weights + x) >> 1) + V(7 << 11), stillness);
      (chroma ? min(weight, V::load(ceiling + x)) : weight).store(weights + x);
    });
  });
}

template <class Team>
MJPEGD_SHARED void run_tile(const Team& team, const Blend& step, Area area) {
  using V = typename Team::Lanes;
  const int across = divide_up(area.width, +kCellSide);
  const int down = divide_up(area.height, +kCellSide);
  Scratch scratch(team.scratch());
  const auto weights = scratch.take<std::int16_t>(kCellSide * across, down);
  team.rows(down, [&](int y, auto columns) {
    const std::int16_t* in = step.weights.row(area.y / kCellSide + y) + area.x / kCellSide;
    std::int16_t* out = weights[y];
    columns(0, across,
            [=](int x) { out[4 * x] = out[4 * x + 1] = out[4 * x + 2] = out[4 * x + 3] = in[x]; });
  });

  // Something too small to change its cells would leave a trail. So a sample keeps ever less of the
  // average once it differs by three deviations, and nothing from six.
  const V reach(6 * step.noise);
  with_samples<true>(team, step.picture, area, scratch, [&](auto samples) {
    team.rows(kCellSide * down, [&](int y, auto columns) {
      const std::int16_t* weight = weights[y / kCellSide];
      std::int16_t* average = step.average.row(area.y + y) + area.x;
      columns.wide(kCellSide * across, [=](int x) {
        const V sample = samples.load(x, y);
        const V difference = V::load(average + x) - sample;
        const V most = max(reach - max(difference, V(0) - difference), V(0));
        const V kept = multiply_rounded(difference, V::load(weight + x));
        const V blended = sample + max(min(kept, most), V(0) - most);
        blended.store(average + x);
        samples.store(x, y, blended);
      });
    });
  });
}

}  // namespace mjpegd::filters
