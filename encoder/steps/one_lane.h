#pragma once

#include <algorithm>
#include <cstdint>

#include "encoder/arithmetic.h"

namespace mjpegd {

/// Sixteen bytes for look_up(), the first lowest. The first must be zero.
struct ByteTable {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  template <class Entry>
  static constexpr ByteTable of(Entry entry) {
    ByteTable table;
    for (int i = 1; i < 16; ++i)
      (i < 8 ? table.low : table.high) |= static_cast<std::uint64_t>(entry(i)) << (i % 8 * 8);
    return table;
  }
};

/// One 16-bit lane. It defines what each lane of a back end's vectors does.
struct OneLane {
  static constexpr int kLanes = 1;
  std::int16_t v;

  MJPEGD_SHARED explicit OneLane(int value) : v(static_cast<std::int16_t>(value)) {}
  MJPEGD_SHARED static OneLane load(const std::int16_t* from) { return OneLane(*from); }
  MJPEGD_SHARED void store(std::int16_t* to) const { *to = v; }
  [[nodiscard]] MJPEGD_SHARED int bits() const { return static_cast<std::uint16_t>(v); }
};

MJPEGD_SHARED OneLane operator+(OneLane a, OneLane b) { return OneLane(a.v + b.v); }
MJPEGD_SHARED OneLane operator-(OneLane a, OneLane b) { return OneLane(a.v - b.v); }
MJPEGD_SHARED OneLane operator*(OneLane a, OneLane b) { return OneLane(a.v * b.v); }
MJPEGD_SHARED OneLane operator<<(OneLane a, int bits) { return OneLane(a.bits() << bits); }
MJPEGD_SHARED OneLane operator>>(OneLane a, int bits) { return OneLane(a.bits() >> bits); }
MJPEGD_SHARED OneLane min(OneLane a, OneLane b) { return a.v < b.v ? a : b; }
MJPEGD_SHARED OneLane max(OneLane a, OneLane b) { return a.v < b.v ? b : a; }
MJPEGD_SHARED OneLane magnitude(OneLane a) { return OneLane(a.v < 0 ? -a.v : a.v); }
/// Unsigned, and no less than zero.
MJPEGD_SHARED OneLane excess(OneLane a, OneLane b) {
  return OneLane(std::max(a.bits() - b.bits(), 0));
}
MJPEGD_SHARED OneLane multiply_rounded(OneLane a, OneLane b) {
  return OneLane(multiply_rounded(a.v, b.v));
}
/// `index` is below 16.
MJPEGD_SHARED OneLane look_up(const ByteTable& table, OneLane index) {
  return OneLane(
      static_cast<std::uint8_t>((index.v < 8 ? table.low : table.high) >> (index.v % 8 * 8)));
}

}  // namespace mjpegd
