#pragma once

#include "encoder/steps/window.h"

namespace mjpegd::filters {

/// Tells the compiler that a sum fits 16 bits, which keeps it from widening its vectors.
MJPEGD_SHARED std::int16_t narrow(int sum) { return static_cast<std::int16_t>(sum); }

MJPEGD_SHARED std::int16_t binomial(int before, int centre, int after) {
  return narrow(narrow(before + 2 * centre + after + 2) >> 2);
}

template <class Team>
MJPEGD_SHARED void run_tile(const Team& team, const Reduce& step, Area area) {
  const int width = area.width / 2;
  const int height = area.height / 2;
  Scratch scratch(team.scratch());
  const auto room = scratch.take<std::int16_t>(area.width + 2, area.height + 1);
  const auto half = scratch.take<std::int16_t>(area.width + 2, height);
  const auto fine = view(team, step.fine, {area.x - 1, area.y - 1, area.width + 2, area.height + 1},
                         Edge::repeat, room);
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

/// Scales `coarse` up by two, over an area that starts on even coordinates. `room` is scratch.
template <class Team>
MJPEGD_SHARED void expand(const Team& team, const Plane<std::int16_t>& coarse, Area area,
                          Window<std::int16_t> room, Window<std::int16_t> out) {
  const int pairs = (area.width + 1) / 2;
  room = view(team, coarse, {area.x / 2, area.y / 2, pairs + 1, area.height / 2 + 1}, Edge::repeat,
              room);
  team.rows(area.height, [&](int y, auto columns) {
    const std::int16_t* above = room[y / 2];
    const std::int16_t* below = room[(y + 1) / 2];
    std::int16_t* to = out[y];
    columns(0, pairs, [=](int x) {
      const std::int16_t here = narrow(above[x] + below[x] + 1);
      const std::int16_t next = narrow(above[x + 1] + below[x + 1] + 1);
      to[2 * x] = narrow(here >> 1);
      to[2 * x + 1] = narrow(narrow(here + next) >> 2);
    });
  });
}

inline constexpr int kRadius = 2;

/// What a neighbour adds to the sums of a weighted mean, by the size of its difference:
/// Epanechnikov's similarity, which ends at 16, times its closeness.
struct Weights {
  ByteTable weight;      ///< In 16ths.
  ByteTable difference;  ///< Weighted.

  static constexpr Weights of(int closeness) {
    return {ByteTable::of([=](int d) { return (closeness * (256 - d * d) + 128) / 256; }),
            ByteTable::of([=](int d) { return (closeness * (256 - d * d) * d + 2048) / 4096; })};
  }
};

template <class V>
struct WeightedSums {
  V weights;
  V differences;
};

/// Sums over the 5x5 neighbours, less the corners. Each byte is a sample of its own, and neither
/// sum can overflow its byte.
template <class V>
MJPEGD_SHARED WeightedSums<V> bilateral(const std::int16_t* at, int pitch) {
  constexpr Weights kNear = Weights::of(16);
  constexpr Weights kFar = Weights::of(8);
  const V centre = V::load(at);
  WeightedSums<V> sums = {V(17 * 0x101), V(0)};
  MJPEGD_UNROLL
  for (int tap = 0; tap < 25; ++tap) {
    const int x = tap % 5 - kRadius;
    const int y = tap / 5 - kRadius;
    const int distance = x * x + y * y;
    if (distance == 0 || distance == 8) continue;
    const Weights& tables = distance <= 2 ? kNear : kFar;
    const V difference = subtract_bytes(V::load(at + y * pitch + x), centre);
    const V size = byte_magnitudes(difference);
    sums = {
        sums.weights + look_up(tables.weight, size),
        add_bytes(sums.differences, with_byte_signs(look_up(tables.difference, size), difference))};
  }
  return sums;
}

/// 16 / `total` in 32768ths, for 17 to 255: from a table, and one step of Newton's method.
template <class V>
MJPEGD_SHARED V reciprocal(V total) {
  constexpr ByteTable kGuesses =
      ByteTable::of([](int i) { return i == 0 ? 0 : 512 / (2 * i + 1); });
  const V guess = look_up(kGuesses, total >> 4) << 7;
  return guess + multiply_rounded(guess, (V(2048) - multiply_rounded(total << 7, guess)) << 4);
}

/// The filter works on the Laplacian rounded to seven bits, in which a lane holds two samples: one
/// from the tile's upper half, and one from its lower. What is beyond that range is an edge, which
/// no neighbour resembles anyway.
template <class Team>
MJPEGD_SHARED void run_tile(const Team& team, const Smooth& step, Area area) {
  using V = typename Team::Lanes;
  constexpr int kMostScaled = 63 * 16;
  constexpr int kRoundingBias = 64 * 16 + 8;
  const int half = (area.height + 1) / 2;
  const Area wider = {area.x - kRadius, area.y - kRadius, area.width + 2 * kRadius,
                      2 * (half + kRadius)};
  Scratch scratch(team.scratch());
  const auto fine = scratch.take<std::int16_t>(wider.width, wider.height);
  const auto level = scratch.take<std::int16_t>(wider.width, wider.height);
  const auto pairs = scratch.take<std::int16_t>(wider.width, half + 2 * kRadius);
  const auto out = scratch.take<std::int16_t>(area.width, 2 * half);
  const auto room = scratch.take<std::int16_t>(wider.width / 2 + 2, wider.height / 2 + 1);
  fetch(team, step.fine, wider, Edge::repeat, fine);
  expand(team, step.coarse, wider, room, level);

  const V most(16383 >> step.shift);
  const V doubling(1 << step.shift);
  const V scale(step.scale);
  team.rows(wider.height, [&](int y, auto columns) {
    const std::int16_t* picture = fine[y];
    std::int16_t* row = level[y];
    columns.wide(wider.width, [=](int x) {
      const V laplacian = max(min(V::load(picture + x) - V::load(row + x), most), V(0) - most);
      const V scaled = multiply_rounded(laplacian * doubling, scale);
      (max(min(scaled, V(kMostScaled)), V(-kMostScaled)) + V(kRoundingBias)).store(row + x);
    });
  });
  team.rows(half + 2 * kRadius, [&](int y, auto columns) {
    const std::int16_t* upper = level[y];
    const std::int16_t* lower = level[y + half];
    std::int16_t* row = pairs[y];
    columns.wide(wider.width, [=](int x) {
      ((V::load(upper + x) >> 4) + (V::load(lower + x) >> 4 << 8)).store(row + x);
    });
  });

  const bool corrected = step.coarse_correction.data != nullptr;
  if (corrected)
    expand(team, step.coarse_correction, {area.x, area.y, area.width, 2 * half}, room, out);
  const V keeps_correction(corrected ? -1 : 0);
  const V keeps_picture(step.out.step == 0 ? 0 : -1);
  const V unscale(step.unscale);
  team.rows(half, [&](int y, auto columns) {
    const int corner = kRadius * fine.pitch + kRadius;
    const auto finish = [=](int row, int x, V weights, V differences) {
      const V rounding = V(8) - (V::load(level[row] + corner + x) & V(15));
      const V change = multiply_rounded(differences, reciprocal(weights)) + (rounding << 4);
      (multiply_rounded(change, unscale) + (V::load(out[row] + x) & keeps_correction) +
       (V::load(fine[row] + corner + x) & keeps_picture))
          .store(out[row] + x);
    };
    columns.wide(area.width, [=](int x) {
      const WeightedSums<V> sums = bilateral<V>(pairs[y] + corner + x, pairs.pitch);
      finish(y, x, sums.weights & V(0xFF), sums.differences << 8);
      finish(y + half, x, sums.weights >> 8, sums.differences & V(0xFF00));
    });
  });
  put(team, out, area, step.out);
}

}  // namespace mjpegd::filters
