#pragma once

#include <cstdint>

#include "encoder/base/arithmetic.h"

namespace mjpegd {

/// Sixteen bytes for look_up(), the first lowest.
struct ByteTable {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  template <class Entry>
  static constexpr ByteTable of(Entry entry) {
    ByteTable table;
    for (int i = 0; i < 16; ++i)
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
  MJPEGD_SHARED static OneLane load_bytes(const std::uint8_t* from) { return OneLane(*from); }
  /// The value must be from 0 to 255.
  MJPEGD_SHARED void store_bytes(std::uint8_t* to) const { *to = static_cast<std::uint8_t>(v); }
  [[nodiscard]] MJPEGD_SHARED int bits() const { return static_cast<std::uint16_t>(v); }
};

MJPEGD_SHARED OneLane operator+(OneLane a, OneLane b) { return OneLane(a.v + b.v); }
MJPEGD_SHARED OneLane operator-(OneLane a, OneLane b) { return OneLane(a.v - b.v); }
MJPEGD_SHARED OneLane operator*(OneLane a, OneLane b) { return OneLane(a.v * b.v); }
MJPEGD_SHARED OneLane operator<<(OneLane a, int bits) { return OneLane(a.bits() << bits); }
MJPEGD_SHARED OneLane operator>>(OneLane a, int bits) { return OneLane(a.bits() >> bits); }
MJPEGD_SHARED OneLane min(OneLane a, OneLane b) { return a.v < b.v ? a : b; }
MJPEGD_SHARED OneLane max(OneLane a, OneLane b) { return a.v < b.v ? b : a; }
MJPEGD_SHARED OneLane operator&(OneLane a, OneLane b) { return OneLane(a.v & b.v); }
MJPEGD_SHARED OneLane multiply_rounded(OneLane a, OneLane b) {
  return OneLane(multiply_rounded(a.v, b.v));
}

// These take a lane as two signed bytes.

template <class Each>
MJPEGD_SHARED OneLane by_bytes(OneLane a, OneLane b, Each each) {
  const auto low = [](OneLane lane) -> int { return ((lane.v & 0xFF) ^ 0x80) - 0x80; };
  return OneLane((each(low(a), low(b)) & 0xFF) | (each(a.v >> 8, b.v >> 8) & 0xFF) << 8);
}

MJPEGD_SHARED OneLane add_bytes(OneLane a, OneLane b) {
  return by_bytes(a, b, [](int x, int y) { return x + y; });
}
MJPEGD_SHARED OneLane subtract_bytes(OneLane a, OneLane b) {
  return by_bytes(a, b, [](int x, int y) { return x - y; });
}
/// Negates `a` where `signs` is negative. Where `signs` is zero, `a` must be zero too.
MJPEGD_SHARED OneLane with_byte_signs(OneLane a, OneLane signs) {
  return by_bytes(a, signs, [](int x, int sign) { return sign < 0 ? -x : x; });
}
MJPEGD_SHARED OneLane byte_magnitudes(OneLane a) { return with_byte_signs(a, a); }
/// No index may be negative. An index of 16 or more gives zero.
MJPEGD_SHARED OneLane look_up(const ByteTable& table, OneLane indices) {
  return by_bytes(indices, indices, [low = table.low, high = table.high](int i, int /*same*/) {
    return static_cast<int>((i < 8 ? low : i < 16 ? high : 0) >> (i & 7) * 8 & 0xFF);
  });
}

}  // namespace mjpegd
