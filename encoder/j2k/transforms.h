#pragma once

#include "encoder/steps/analysis.h"

namespace mjpegd::j2k {

/// T.800, G.2 and G.3.
template <class Team, class T>
MJPEGD_SHARED void run_tile(const Team& team, const Import<T>& step, Area area) {
  const Window<T> in = Scratch(team.scratch()).take<T>(area.width, 3 * area.height);
  for (int c = 0; c < step.count; ++c)
    fetch(team, step.from[c], area, Edge::repeat, {in[c * area.height], in.pitch});
  if (step.count == 1) return put(team, in, area, step.to[0]);
  team.rows(area.height, [&](int y, auto columns) {
    const T* red = in[y];
    const T* green = in[area.height + y];
    const T* blue = in[2 * area.height + y];
    T* luma = step.to[0].row(area.y + y) + area.x;
    T* bluish = step.to[1].row(area.y + y) + area.x;
    T* reddish = step.to[2].row(area.y + y) + area.x;
    columns(0, area.width, [=](int x) {
      if constexpr (std::is_integral_v<T>) {
        luma[x] = (red[x] + 2 * green[x] + blue[x]) >> 2;
        bluish[x] = blue[x] - green[x];
        reddish[x] = red[x] - green[x];
      } else {
        const float grey = 0.299F * red[x] + 0.587F * green[x] + 0.114F * blue[x];
        luma[x] = grey;
        bluish[x] = (blue[x] - grey) * (1 / 1.772F);
        reddish[x] = (red[x] - grey) * (1 / 1.402F);
      }
    });
  });
}

// The wavelets of Annex F. All the lifting steps that lead to a pair of coefficients, and their
// scaling, are merged in registers: to repeat a neighbour's few steps costs less than to store
// them.

struct FiveThree {
  static constexpr int kBefore = 2;
  static constexpr int kSpan = 6;
  static constexpr Edge kEdge = Edge::whole_sample;

  template <class At>
  MJPEGD_SHARED static LowAndHigh<std::int32_t> split(At at) {
    const std::int32_t before = at(1) - ((at(0) + at(2)) >> 1);
    const std::int32_t after = at(3) - ((at(2) + at(4)) >> 1);
    return {at(2) + ((before + after + 2) >> 2), after};
  }
};

struct NineSeven {
  static constexpr int kBefore = 4;
  static constexpr int kSpan = 10;
  static constexpr Edge kEdge = Edge::whole_sample;

  template <class At>
  MJPEGD_SHARED static LowAndHigh<float> split(At at) {
    constexpr std::array kLifts = {-1.586134342F, -0.052980118F, 0.882911075F, 0.443506852F};
    constexpr float kScale = 1.230174105F;
    std::array x = {at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7), at(8)};
    MJPEGD_UNROLL
    for (int lift = 0; lift < 4; ++lift) {
      MJPEGD_UNROLL
      for (int k = lift + 1; k < 8 - lift; k += 2) x[k] += kLifts[lift] * (x[k - 1] + x[k + 1]);
    }
    return {x[4] * (1 / kScale), x[5] * kScale};
  }
};

template <class Team, class T>
MJPEGD_SHARED void run_tile(const Team& team, const Lift<T>& step, Area area) {
  analyse<std::conditional_t<std::is_integral_v<T>, FiveThree, NineSeven>>(team, step, area);
}

template <class Team>
MJPEGD_SHARED void run_tile(const Team& team, const SampleBands& step, Area area) {
  const Plane<float> band = step.cube[area.x];
  const std::int64_t pixels = std::int64_t{band.size.width} * band.size.height;
  const int count = step.picks.size.width;
  team.rows(1, [&](int /*y*/, auto columns) {
    columns.few(0, count, [&](int i) {
      // Scattered within its share, or the picks could all fall on a few columns.
      const std::int64_t pixel =
          i * pixels / count + std::int64_t{i} * i * 40503 % (pixels / count);
      step.picks.row(area.x)[i] = static_cast<std::uint16_t>(
          sample_of(band, band.bytes(static_cast<int>(pixel / band.size.width)),
                    static_cast<int>(pixel % band.size.width)));
    });
  });
}

template <class Team>
MJPEGD_SHARED void run_tile(const Team& team, const SumProducts& step, Area area) {
  const std::uint16_t* own = step.picks.row(area.x);
  const int count = step.picks.size.width;
  team.each(step.count + 1, [&](int band) {
    std::uint64_t sum = 0;
    if (band == area.x + 1) {
      for (int i = 0; i < count; ++i) sum += own[i];
    } else if (band <= area.x) {
      const std::uint16_t* other = step.picks.row(band);
      for (int i = 0; i < count; ++i)
        sum += static_cast<std::uint32_t>(std::uint32_t{own[i]} * other[i]);
    }
    step.sums[area.x * (step.count + 1) + band] = sum;
  });
}

template <class Team>
MJPEGD_SHARED void run_tile(const Team& team, const Project& step, Area area) {
  constexpr int kAtOnce = 16;
  const int bands = step.from.bands;
  const float* means = step.matrix + bands * bands;
  const Window<float> in = Scratch(team.scratch()).take<float>(area.width, kAtOnce);
  for (int first = 0; first < bands; first += kAtOnce) {
    const int count = std::min(+kAtOnce, bands - first);
    for (int j = 0; j < count; ++j)
      fetch(team, step.from[first + j], area, Edge::repeat, {in[j], in.pitch});
    team.rows(bands, [&](int k, auto columns) {
      float* out = step.to[k].row(area.y) + area.x;
      if (first == 0) columns(0, area.width, [=](int x) { out[x] = 0; });
      for (int j = 0; j < count; ++j) {
        const float* band = in[j];
        const float mean = means[first + j];
        const float weight = step.matrix[k * bands + first + j];
        columns(0, area.width, [=](int x) { out[x] += weight * (band[x] - mean); });
      }
    });
  }
}

}  // namespace mjpegd::j2k
