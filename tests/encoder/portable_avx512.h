#pragma once

// AVX-512 intrinsics for any processor: SIMDe's, and the few that it lacks.

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace mjpegd::test::portable {

template <class T>
using Lanes = std::array<T, 64 / sizeof(T)>;

template <class T>
Lanes<T> lanes(simde__m512i vector) {
  return std::bit_cast<Lanes<T>>(vector);
}

template <class T, class Lane>
simde__m512i from_lanes(Lane lane) {
  Lanes<T> out{};
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = static_cast<T>(lane(i));
  return std::bit_cast<simde__m512i>(out);
}

inline simde__m512i alignr_epi64(simde__m512i high, simde__m512i low, std::size_t count) {
  return from_lanes<std::uint64_t>([&](std::size_t i) {
    return lanes<std::uint64_t>(i + count < 8 ? low : high)[(i + count) % 8];
  });
}

inline std::uint32_t cmpeq_epi16_mask(simde__m512i a, simde__m512i b) {
  std::uint32_t mask = 0;
  for (std::size_t i = 0; i < 32; ++i)
    mask |= std::uint32_t{lanes<std::int16_t>(a)[i] == lanes<std::int16_t>(b)[i]} << i;
  return mask;
}

inline simde__m512i cvtepu8_epi16(simde__m256i bytes) {
  return from_lanes<std::uint16_t>(
      [&](std::size_t i) { return std::bit_cast<std::array<std::uint8_t, 32>>(bytes)[i]; });
}

inline simde__m256i cvtusepi16_epi8(simde__m512i vector) {
  return simde_mm512_castsi512_si256(from_lanes<std::uint8_t>(
      [&](std::size_t i) { return std::min<int>(lanes<std::uint16_t>(vector)[i % 32], 255); }));
}

inline simde__m512i mask_compress_epi8(simde__m512i rest, std::uint64_t mask, simde__m512i vector) {
  const auto bytes = lanes<std::uint8_t>(vector);
  return from_lanes<std::uint8_t>([&](std::size_t i) {
    const int byte = mask == 0 ? lanes<std::uint8_t>(rest)[i] : bytes[std::countr_zero(mask)];
    mask &= mask - 1;
    return byte;
  });
}

inline simde__m512i shrdv_epi64(simde__m512i low, simde__m512i high, simde__m512i counts) {
  return from_lanes<std::uint64_t>([&](std::size_t i) {
    const std::uint64_t count = lanes<std::uint64_t>(counts)[i] % 64;
    return lanes<std::uint64_t>(low)[i] >> count | lanes<std::uint64_t>(high)[i] << (63 - count)
                                                                                 << 1;
  });
}

inline simde__m512i shuffle_i64x2(simde__m512i a, simde__m512i b, std::size_t order) {
  return from_lanes<std::uint64_t>([&](std::size_t i) {
    return lanes<std::uint64_t>(i < 4 ? a : b)[(order >> i / 2 * 2) % 4 * 2 + i % 2];
  });
}

inline simde__m512i srai_epi32(simde__m512i vector, int count) {
  return from_lanes<std::int32_t>(
      [&](std::size_t i) { return lanes<std::int32_t>(vector)[i] >> count; });
}

}  // namespace mjpegd::test::portable

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): these are Intel's names.
#undef _mm512_alignr_epi64
#undef _mm512_cmpeq_epi16_mask
#undef _mm512_cvtepu8_epi16
#undef _mm512_cvtusepi16_epi8
#undef _mm512_mask_compress_epi8
#undef _mm512_shrdv_epi64
#undef _mm512_shuffle_i64x2
#undef _mm512_srai_epi32
#undef _mm512_testn_epi8_mask
#define _mm512_alignr_epi64 mjpegd::test::portable::alignr_epi64
#define _mm512_cmpeq_epi16_mask mjpegd::test::portable::cmpeq_epi16_mask
#define _mm512_cvtepu8_epi16 mjpegd::test::portable::cvtepu8_epi16
#define _mm512_cvtusepi16_epi8 mjpegd::test::portable::cvtusepi16_epi8
#define _mm512_mask_compress_epi8 mjpegd::test::portable::mask_compress_epi8
#define _mm512_shrdv_epi64 mjpegd::test::portable::shrdv_epi64
#define _mm512_shuffle_i64x2 mjpegd::test::portable::shuffle_i64x2
#define _mm512_srai_epi32 mjpegd::test::portable::srai_epi32
#define _mm512_testn_epi8_mask(a, b) (~simde_mm512_test_epi8_mask(a, b))
#undef _mm512_madd_epi16  // SIMDe 0.7 gets this alias wrong.
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#define __mmask64 simde__mmask64
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
