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

  /// Samples 2i and 2i + 1, where `at(j)` is the pair of coefficients i + j.
  template <class At>
  MJPEGD_SHARED static std::array<float, 2> merge(At at) {
    const auto term = [](LowAndHigh<float> pair, int k) {
      return pair.low * low(k) + pair.high * high(k);
    };
    std::array<float, 2> sums = {term(at(0), kBefore), term(at(0), kBefore + 1)};
    MJPEGD_UNROLL
    for (int j = 1; j < kSpan / 2; ++j)
      sums = {sums[0] + term(at(j), kBefore - 2 * j), sums[1] + term(at(j), kBefore + 1 - 2 * j)};
    return sums;
  }
};

template <class Team>
MJPEGD_SHARED void run_tile(const Team& team, const Analyse& step, Area area) {
  analyse<FilterBank>(team, step, area);
}

/// Wiener's gain, with the signal's energy taken from the neighbourhood.
template <class Team>
MJPEGD_SHARED Window<float> shrunk(const Team& team, const Plane<float>& band, Area area,
                                   float noise, Scratch scratch, Window<float> out) {
  if (noise == 0) return view(team, band, area, Edge::repeat, out);
  const Window<float> room = scratch.take<float>(area.width + 2, area.height + 2);
  const Window<float> energies = scratch.take<float>(area.width + 2, area.height);
  const Window<float> raw = view(
      team, band, {area.x - 1, area.y - 1, area.width + 2, area.height + 2}, Edge::repeat, room);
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
  return out;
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
  const Window<float> low_room = scratch.take<float>(source.width, source.height);
  const Window<float> high_room = scratch.take<float>(source.width, source.height);
  for (int half = 0; half < 2; ++half) {
    const Window<float> low = shrunk(team, step.bands[half], source,
                                     half == 0 ? 0 : step.noise_energy, scratch, low_room);
    const Window<float> high =
        shrunk(team, step.bands[half + 2], source, step.noise_energy, scratch, high_room);
    team.rows(row_pairs, [&](int y, auto columns) {
      float* even = halves[4 * y + half];
      float* odd = halves[4 * y + 2 + half];
      columns(0, source.width, [=](int x) {
        const auto pair = FilterBank::merge(
            [=](int j) { return LowAndHigh<float>{low[y + j][x], high[y + j][x]}; });
        even[x] = pair[0];
        odd[x] = pair[1];
      });
    });
  }

  const Window<float> picture =
      Scratch(reinterpret_cast<std::uint8_t*>(low_room.data)).take<float>(2 * pairs, area.height);
  team.rows(area.height, [&](int y, auto columns) {
    const float* lows = halves[2 * y];
    const float* highs = halves[2 * y + 1];
    float* out = picture[y];
    columns(0, pairs, [=](int x) {
      const auto pair =
          FilterBank::merge([=](int j) { return LowAndHigh<float>{lows[x + j], highs[x + j]}; });
      out[2 * x] = pair[0];
      out[2 * x + 1] = pair[1];
    });
  });
  put(team, picture, area, step.picture);
}

}  // namespace mjpegd::filters
