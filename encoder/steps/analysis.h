#pragma once

#include "encoder/steps/subbands.h"
#include "encoder/steps/window.h"

namespace mjpegd {

template <class T>
struct LowAndHigh {
  T low;
  T high;
};

/// A level of a wavelet transform in one visit to the tile: down the columns, and then along the
/// rows. `Wavelet::split(at)` gives the i-th pair of coefficients, where `at(k)` is sample
/// 2i - kBefore + k for k below kSpan. Both constants are even.
template <class Wavelet, class Team, class T>
MJPEGD_SHARED void analyse(const Team& team, const Subbands<T>& step, Area area) {
  const int width = area.width / 2;
  const int height = area.height / 2;
  const int pairs = width + Wavelet::kSpan / 2 - 1;
  const int rows = area.height + Wavelet::kSpan - 2;
  Scratch scratch(team.scratch());
  const Window<T> samples = scratch.take<T>(2 * pairs, rows);
  const Window<T> halves = scratch.take<T>(2 * pairs, area.height);
  const Window<T> picture = view(
      team, step.picture, {area.x - Wavelet::kBefore, area.y - Wavelet::kBefore, 2 * pairs, rows},
      Wavelet::kEdge, samples);

  team.rows(height, [&](int y, auto columns) {
    const T* in = picture[2 * y];
    const int pitch = picture.pitch;
    T* low = halves[2 * y];
    T* high = halves[2 * y + 1];
    columns(0, 2 * pairs, [=](int x) {
      const LowAndHigh<T> pair = Wavelet::split([=](int k) { return in[k * pitch + x]; });
      low[x] = pair.low;
      high[x] = pair.high;
    });
  });
  team.rows(area.height, [&](int y, auto columns) {
    const T* in = halves[y];
    T* even = samples[y];
    T* odd = even + pairs;
    columns(0, pairs, [=](int x) {
      even[x] = in[2 * x];
      odd[x] = in[2 * x + 1];
    });
  });
  team.rows(area.height, [&](int y, auto columns) {
    const T* in = samples[y];
    T* low = step.bands[y % 2 * 2].row((area.y + y) / 2) + area.x / 2;
    T* high = step.bands[y % 2 * 2 + 1].row((area.y + y) / 2) + area.x / 2;
    columns(0, width, [=](int x) {
      const LowAndHigh<T> pair =
          Wavelet::split([=](int k) { return in[k % 2 * pairs + x + k / 2]; });
      low[x] = pair.low;
      high[x] = pair.high;
    });
  });
}

}  // namespace mjpegd
