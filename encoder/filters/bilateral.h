#pragma once

#include "encoder/steps/window.h"

namespace mjpegd::filters {

/// A sum that fits 16 bits. To say so keeps the compiler from widening its vectors.
MJPEGD_SHARED std::int16_t narrow(int sum) { return static_cast<std::int16_t>(sum); }

MJPEGD_SHARED std::int16_t binomial(int before, int centre, int after) {
  return narrow(narrow(before + 2 * centre + after + 2) >> 2);
}

template <class Team>
MJPEGD_SHARED void run_tile(const Team& team, const Reduce& step, Area area) {
  const int width = area.width / 2;
  const int height = area.height / 2;
  Scratch scratch(team.scratch());
  const auto fine = scratch.take<std::int16_t>(area.width + 2, area.height + 1);
  const auto half = scratch.take<std::int16_t>(area.width + 2, height);
  fetch(team, step.fine, {area.x - 1, area.y - 1, area.width + 2, area.height + 1}, Edge::repeat,
        fine);
  team.rows(height, [&](int y, auto columns) {
    const std::int16_t* in = fine[2 * y];
    const int pitch = fine.pitch;
    std::int16_t* out = half[y];
    columns(0, area.width + 2,
            [=](int x) { out[x] = binomial(in[x], in[x + pitch], in[x + 2 * pitch]); });
  });
  team.rows(height, [&](int y, auto columns) {
    const std::int16_t* in = half[y];
    std::int16_t* out = step.coarse.row(area.y / 2 + y) + area.x / 2;
    columns(0, width, [=](int x) { out[x] = binomial(in[2 * x], in[2 * x + 1], in[2 * x + 2]); });
  });
}

/// Sets `out` to `in` plus `Sign` times the doubled `coarse`, over an area that starts on even
/// coordinates. `room` is scratch.
template <int Sign, class Team>
MJPEGD_SHARED void add_expanded(const Team& team, const Plane<std::int16_t>& coarse, Area area,
                                Window<std::int16_t> room, Window<std::int16_t> in,
                                Window<std::int16_t> out) {
  const int pairs = (area.width + 1) / 2;
  fetch(team, coarse, {area.x / 2, area.y / 2, pairs + 1, area.height / 2 + 1}, Edge::repeat, room);
  team.rows(area.height, [&](int y, auto columns) {
    const std::int16_t* above = room[y / 2];
    const std::int16_t* below = room[(y + 1) / 2];
    const std::int16_t* from = in[y];
    std::int16_t* to = out[y];
    columns(0, pairs, [=](int x) {
      const std::int16_t here = narrow(above[x] + below[x] + 1);
      const std::int16_t next = narrow(above[x + 1] + below[x + 1] + 1);
      to[2 * x] = narrow(from[2 * x] + Sign * (here >> 1));
      to[2 * x + 1] = narrow(from[2 * x + 1] + Sign * (narrow(here + next) >> 2));
    });
  });
}

inline constexpr int kRadius = 2;

/// Similarity by 15 - |difference| / 16, times a closeness of `most`.
constexpr ByteTable weights(int most) {
  return ByteTable::of(
      [most](int i) { return (most * (1024 - (31 - 2 * i) * (31 - 2 * i)) + 512) / 1024; });
}

/// Sixteen times the step from a sample to the weighted mean of its 5x5 neighbours, less the
/// corners.
template <class V>
MJPEGD_SHARED V bilateral(const std::int16_t* at, int pitch) {
  constexpr ByteTable kNear = weights(16);
  constexpr ByteTable kFar = weights(8);
  const V centre = V::load(at);
  V sum(0);
  V total(17);
  MJPEGD_UNROLL
  for (int tap = 0; tap < 25; ++tap) {
    const int x = tap % 5 - kRadius;
    const int y = tap / 5 - kRadius;
    const int distance = x * x + y * y;
    if (distance == 0 || distance == 8) continue;
    const V difference = V::load(at + y * pitch + x) - centre;
    const V weight =
        look_up(distance <= 2 ? kNear : kFar, excess(V(255), magnitude(difference)) >> 4);
    sum = sum + difference * weight;
    total = total + weight;
  }
  // 16 / total, from a table and one step of Newton's method.
  constexpr ByteTable kReciprocals = ByteTable::of([](int i) { return 512 / (2 * i + 1); });
  const V guess = look_up(kReciprocals, total >> 4) << 7;
  const V error = V(2048) - multiply_rounded(total << 7, guess);
  return multiply_rounded(sum, guess + multiply_rounded(guess, error << 4));
}

template <class Team>
MJPEGD_SHARED void run_tile(const Team& team, const Smooth& step, Area area) {
  using V = typename Team::Lanes;
  const Area wider = {area.x - kRadius, area.y - kRadius, area.width + 2 * kRadius,
                      area.height + 2 * kRadius};
  Scratch scratch(team.scratch());
  const auto fine = scratch.take<std::int16_t>(wider.width, wider.height);
  const auto level = scratch.take<std::int16_t>(wider.width, wider.height);
  const auto out = scratch.take<std::int16_t>(area.width, area.height);
  const auto room = scratch.take<std::int16_t>(wider.width / 2 + 2, wider.height / 2 + 1);
  fetch(team, step.fine, wider, Edge::repeat, fine);
  add_expanded<-1>(team, step.coarse, wider, room, fine, level);

  const int shift = step.shift;
  const int most = 16383 >> shift;
  const V scale(step.scale);
  team.rows(wider.height, [&](int y, auto columns) {
    std::int16_t* row = level[y];
    columns.wide(wider.width, [&](int x) {
      multiply_rounded(max(min(V::load(row + x), V(most)), V(-most)) << shift, scale)
          .store(row + x);
    });
  });
  const V unscale(step.unscale);
  const V keeps_picture(step.out.step == 0 ? 0 : 1);
  team.rows(area.height, [&](int y, auto columns) {
    const std::int16_t* in = level[y + kRadius] + kRadius;
    const std::int16_t* picture = fine[y + kRadius] + kRadius;
    std::int16_t* to = out[y];
    const int pitch = level.pitch;
    columns.wide(area.width, [&](int x) {
      const V correction = multiply_rounded(bilateral<V>(in + x, pitch), unscale);
      (V::load(picture + x) * keeps_picture + correction).store(to + x);
    });
  });
  if (step.coarse_correction.data != nullptr)
    add_expanded<1>(team, step.coarse_correction, area, room, out, out);
  put(team, out, area, step.out);
}

}  // namespace mjpegd::filters
