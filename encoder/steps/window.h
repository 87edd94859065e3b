#pragma once

#include <algorithm>
#include <type_traits>

#include "encoder/steps/step.h"

namespace mjpegd {

/// What lies beyond a plane's edge: its last sample; its mirror image, about that sample; or about
/// the edge itself.
enum class Edge : std::uint8_t { repeat, whole_sample, half_sample };

MJPEGD_SHARED int fold(int at, int length, Edge edge) {
  if (at >= 0 && at < length) return at;
  if (edge == Edge::repeat || length == 1) return at < 0 ? 0 : length - 1;
  const int half = edge == Edge::half_sample ? 1 : 0;
  const int period = 2 * (length - 1 + half);
  at = (at % period + period) % period;
  return at < length ? at : period - half - at;
}

/// Rows of T in a team's scratch.
template <class T>
struct Window {
  T* data;
  int pitch;

  [[nodiscard]] MJPEGD_SHARED T* operator[](int y) const { return data + y * pitch; }
};

/// Allocates windows from a team's scratch memory. Rows start on cache lines.
class Scratch {
 public:
  MJPEGD_SHARED explicit Scratch(std::uint8_t* memory) : next_(memory) {}

  template <class T>
  MJPEGD_SHARED Window<T> take(int width, int height) {
    const Window<T> window = {reinterpret_cast<T*>(next_),
                              round_up(width, static_cast<int>(Arena::kLine / sizeof(T)))};
    next_ = reinterpret_cast<std::uint8_t*>(window[height]);
    return window;
  }

 private:
  std::uint8_t* next_;
};

template <class T>
MJPEGD_SHARED T sample_of(const Plane<T>& plane, const std::uint8_t* row, int x) {
  if (plane.step == 0) return reinterpret_cast<const T*>(row)[x];
  const std::uint8_t* at = row + x * plane.step;
  const int value = plane.depth == 8
                        ? at[0]
                        : ((at[0] | at[1] << 8) >> plane.lowest_bit) & ((1 << plane.depth) - 1);
  if constexpr (sizeof(T) == 2) return static_cast<T>(value << kShortBits >> plane.depth);
  return static_cast<T>(value - plane.bias);
}

/// Copies an area of a plane, which may pass its edges.
template <class Team, class T>
MJPEGD_APART void fetch(const Team& team, const Plane<T> plane, const Area area, const Edge edge,
                        const Window<T> to) {
  const int width = plane.size.width;
  const int height = plane.size.height;
  const int start = area.x + plane.shift.x;
  const int first = std::clamp(-std::min(area.x, start), 0, area.width);
  const int end = std::clamp(width - std::max(area.x, start), first, area.width);
  const int bias = plane.bias;
  // A tile's rows are too short for the processor's own prefetcher.
  constexpr int kRowsAhead = 4;
  const int bytes_each = plane.step == 0 ? sizeof(T) : plane.step;
  team.rows(area.height, [&](int y, auto columns) {
    const std::uint8_t* row =
        plane.bytes(fold(fold(area.y + y, height, edge) + plane.shift.y, height, Edge::repeat));
    if (const int ahead = area.y + y + plane.shift.y + kRowsAhead; ahead >= 0 && ahead < height)
      columns.prefetch(plane.bytes(ahead) + (start + first) * bytes_each,
                       (end - first) * bytes_each);
    T* out = to[y];
    const auto beyond = [&](int x) {
      out[x] = sample_of(plane, row,
                         fold(fold(area.x + x, width, edge) + plane.shift.x, width, Edge::repeat));
    };
    const auto level = [=](std::uint8_t byte) {
      return static_cast<T>(sizeof(T) == 2 ? byte << (kShortBits - 8) : byte - bias);
    };
    columns.few(0, first, beyond);
    columns.few(end, area.width, beyond);
    if (plane.step == 0) {
      columns(first, end, [=](int x) { out[x] = reinterpret_cast<const T*>(row)[start + x]; });
    } else if (plane.step == 1) {
      columns(first, end, [=](int x) { out[x] = level(row[start + x]); });
    } else if (plane.step == 2 && plane.depth == 8) {
      columns(first, end, [=](int x) { out[x] = level(row[2 * (start + x)]); });
    } else {
      columns.few(first, end, [&](int x) { out[x] = sample_of(plane, row, start + x); });
    }
  });
}

/// Like fetch() into `room`, but an array that holds all of the area is read in place.
template <class Team, class T>
MJPEGD_SHARED Window<T> view(const Team& team, const Plane<T>& plane, Area area, Edge edge,
                             Window<T> room) {
  if (plane.step == 0 && area.x >= 0 && area.y >= 0 && area.x + area.width <= plane.size.width &&
      area.y + area.height <= plane.size.height)
    return {plane.row(area.y) + area.x, static_cast<int>(plane.stride / sizeof(T))};
  fetch(team, plane, area, edge, room);
  return room;
}

/// Writes an area within a plane. A channel, which has no bias here, is rounded and clamped.
template <class Team, class T>
MJPEGD_APART void put(const Team& team, const Window<T> from, const Area area,
                      const Plane<T> plane) {
  const auto level = [](T value, int depth) -> int {
    const int most = (1 << depth) - 1;
    if constexpr (std::is_floating_point_v<T>) {
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): what is negative becomes 0 in any case.
      return std::min(std::max(static_cast<int>(value + 0.5F), 0), most);
    } else if constexpr (sizeof(T) == 2) {
      // In 16 bits throughout, where that is known to be enough.
      constexpr int kSpare = kShortBits - 8;
      const auto byte = static_cast<T>(static_cast<T>(value + (1 << kSpare >> 1)) >> kSpare);
      if (depth == 8) return std::min<T>(std::max<T>(byte, 0), 255);
      return std::min(((std::max<int>(value, 0) << depth >> (kShortBits - 1)) + 1) >> 1, most);
    } else {
      return value;
    }
  };
  team.rows(area.height, [&](int y, auto columns) {
    const T* in = from[y];
    std::uint8_t* out =
        plane.bytes(area.y + y) + area.x * (plane.step == 0 ? sizeof(T) : plane.step);
    if (plane.step == 0) {
      columns(0, area.width, [=](int x) { reinterpret_cast<T*>(out)[x] = in[x]; });
    } else if (plane.step == 1) {
      columns(0, area.width, [=](int x) { out[x] = static_cast<std::uint8_t>(level(in[x], 8)); });
    } else {
      columns.few(0, area.width, [=](int x) {
        const int word = level(in[x], plane.depth) << plane.lowest_bit;
        out[x * plane.step] = static_cast<std::uint8_t>(word);
        if (plane.depth > 8) out[x * plane.step + 1] = static_cast<std::uint8_t>(word >> 8);
      });
    }
  });
}

template <class Team>
MJPEGD_SHARED void run_tile(const Team& team, const filters::Copy& step, Area area) {
  const auto samples = Scratch(team.scratch()).take<std::int32_t>(area.width, area.height);
  fetch(team, step.from, area, Edge::repeat, samples);
  put(team, samples, area, step.to);
}

}  // namespace mjpegd
