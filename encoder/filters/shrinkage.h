#pragma once

#include "encoder/steps/analysis.h"

namespace mjpegd::filters {

/// An orthogonal filter bank, aligned as PyWavelets aligns it in its mode "symmetric".
struct FilterBank {
  static constexpr int kSpan = kDaubechies4.size();
  static constexpr int kBefore = kSpan - 2;
  static constexpr Edge kEdge = Edge::half_sample;

  MJPEGD_SHARED static constexpr float low(int k) {
    constexpr auto kTaps = kDaubechies4;
    return kTaps[k];
  }
  MJPEGD_SHARED static constexpr float high(int k) {
    return k % 2 == 0 ? low(kSpan - 1 - k) : -low(kSpan - 1 - k);
  }

  template <class At>
  MJPEGD_SHARED static LowAndHigh<float> split(At at) {
    LowAndHigh<float> sums = {at(0) * low(0), at(0) * high(0)};
    MJPEGD_UNROLL
    for (int k = 1; k < kSpan; ++k) sums = {sums.low + at(k) * low(k), sums.high + at(k) * high(k)};
    return sums;
  }

  /// Sample 2i + `odd`, from the coefficients that start at the i-th.
  MJPEGD_SHARED static float merge(const float* lows, const float* highs, int step, int odd) {
    float sum = lows[0] * low(kBefore + odd) + highs[0] * high(kBefore + odd);
    MJPEGD_UNROLL
    for (int j = 1; j < kSpan / 2; ++j)
      sum += lows[j * step] * low(kBefore + odd - 2 * j) +
             highs[j * step] * high(kBefore + odd - 2 * j);
    return sum;
  }
};

template <class Team>
MJPEGD_SHARED void run_tile(const Team& team, const Analyse& step, Area area) {
  analyse<FilterBank>(team, step, area);
}

/// Wiener's gain, with the signal's energy taken from the neighbourhood.
template <class Team>
MJPEGD_SHARED void fetch_shrunk(const Team& team, const Plane<float>& band, Area area, float noise,
                                Scratch scratch, Window<float> out) {
  const Window<float> raw = scratch.take<float>(area.width + 2, area.height + 2);
  const Window<float> energies = scratch.take<float>(area.width + 2, area.height);
  fetch(team, band, {area.x - 1, area.y - 1, area.width + 2, area.height + 2}, Edge::repeat, raw);
  team.rows(area.height, [&](int y, auto columns) {
    const float* above = raw[y];
    const float* row = raw[y + 1];
    const float* below = raw[y + 2];
    float* energy = energies[y];
    columns(0, area.width + 2, [=](int x) {
      energy[x] = above[x] * above[x] + row[x] * row[x] + below[x] * below[x];
    });
  });
  team.rows(area.height, [&](int y, auto columns) {
    const float* in = raw[y + 1] + 1;
    const float* energy = energies[y];
    float* to = out[y];
    columns(0, area.width, [=](int x) {
      const float around = energy[x] + energy[x + 1] + energy[x + 2];
      to[x] = in[x] * (1 - noise / (around > noise ? around : noise));
    });
  });
}

template <class Team>
MJPEGD_SHARED void run_tile(const Team& team, const Synthesise& step, Area area) {
  const int pairs = (area.width + 1) / 2;
  const int row_pairs = (area.height + 1) / 2;
  constexpr int kAhead = FilterBank::kSpan / 2 - 1;
  const Area source = {area.x / 2, area.y / 2, pairs + kAhead, row_pairs + kAhead};
  Scratch scratch(team.scratch());
  // By rows: a half's low band, and then its high one.
  const Window<float> halves = scratch.take<float>(source.width, 4 * row_pairs);
  const Window<float> low = scratch.take<float>(source.width, source.height);
  const Window<float> high = scratch.take<float>(source.width, source.height);
  for (int half = 0; half < 2; ++half) {
    for (int band = half; band < 4; band += 2) {
      const Window<float> to = band < 2 ? low : high;
      if (band == 0 || step.noise_energy == 0) {
        fetch(team, step.bands[band], source, Edge::repeat, to);
      } else {
        fetch_shrunk(team, step.bands[band], source, step.noise_energy, scratch, to);
      }
    }
    team.rows(row_pairs, [&](int y, auto columns) {
      const float* lows = low[y];
      const float* highs = high[y];
      const int pitch = low.pitch;
      float* even = halves[4 * y + half];
      float* odd = halves[4 * y + 2 + half];
      columns(0, source.width, [=](int x) {
        even[x] = FilterBank::merge(lows + x, highs + x, pitch, 0);
        odd[x] = FilterBank::merge(lows + x, highs + x, pitch, 1);
      });
    });
  }

  const Window<float> picture =
      Scratch(reinterpret_cast<std::uint8_t*>(low.data)).take<float>(2 * pairs, area.height);
  team.rows(area.height, [&](int y, auto columns) {
    const float* lows = halves[2 * y];
    const float* highs = halves[2 * y + 1];
    float* out = picture[y];
    columns(0, pairs, [=](int x) {
      const float even = FilterBank::merge(lows + x, highs + x, 1, 0);
      const float odd = FilterBank::merge(lows + x, highs + x, 1, 1);
      out[2 * x] = even;
      out[2 * x + 1] = odd;
    });
  });
  put(team, picture, area, step.picture);
}

}  // namespace mjpegd::filters
