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

/// Deals out a team's scratch. Rows start on cache lines.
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
  return static_cast<T>((value << std::max(plane.gain, 0) >> std::max(-plane.gain, 0)) -
                        plane.bias);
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
  const auto factor = static_cast<std::int16_t>(1 << std::max(plane.gain, 0));
  const auto bias = static_cast<std::int16_t>(plane.bias);
  team.rows(area.height, [&](int y, auto columns) {
    const std::uint8_t* row =
        plane.bytes(fold(fold(area.y + y, height, edge) + plane.shift.y, height, Edge::repeat));
    T* out = to[y];
    const auto beyond = [&](int x) {
      out[x] = sample_of(plane, row,
                         fold(fold(area.x + x, width, edge) + plane.shift.x, width, Edge::repeat));
    };
    const auto level = [=](std::uint8_t byte) {
      return static_cast<T>(static_cast<std::int16_t>(byte * factor - bias));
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

/// Writes an area within a plane. A channel, which has no bias here, is rounded and clamped.
template <class Team, class T>
MJPEGD_APART void put(const Team& team, const Window<T> from, const Area area,
                      const Plane<T> plane) {
  const int down = std::max(plane.gain, 0);
  const int up = std::max(-plane.gain, 0);
  const int most = (1 << plane.depth) - 1;
  const auto level = [=](T value) -> int {
    if constexpr (std::is_floating_point_v<T>) {
      return std::min(std::max(static_cast<int>(value + 0.5F), 0), most);
    } else {
      return std::min(std::max((value + (1 << down >> 1)) >> down, 0) << up, most);
    }
  };
  team.rows(area.height, [&](int y, auto columns) {
    const T* in = from[y];
    std::uint8_t* out =
        plane.bytes(area.y + y) + area.x * (plane.step == 0 ? sizeof(T) : plane.step);
    if (plane.step == 0) {
      columns(0, area.width, [=](int x) { reinterpret_cast<T*>(out)[x] = in[x]; });
    } else if (plane.step == 1) {
      columns(0, area.width, [=](int x) { out[x] = static_cast<std::uint8_t>(level(in[x])); });
    } else {
      columns.few(0, area.width, [=](int x) {
        const int word = level(in[x]) << plane.lowest_bit;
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
