#pragma once

#include <array>
#include <cstdint>

namespace mjpegd::j2k {

/// A symbol is twice its context, plus its bit. The contexts are T.800's, Annex D.
inline constexpr int kFirstSignContext = 9;
inline constexpr int kFirstRefinementContext = 14;
inline constexpr int kRunContext = 17;
inline constexpr int kUniformContext = 18;
inline constexpr int kContexts = 19;

/// The tables of Part 1's block coder. Neighbours are bits, from the lowest: W, E, N, S, NW, NE, SW
/// and SE.
struct CoderTables {
  /// By orientation, and by the neighbours that are significant.
  std::array<std::array<std::uint8_t, 256>, 4> zero_symbols;
  /// By the first four of those, then their signs, then the sample's own.
  std::array<std::uint8_t, 512> sign_symbols;
  /// A state of the MQ coder is Qe << 16 | row << 1 | more probable bit. These are the states that
  /// follow a renormalisation, by the low byte and the bit that was coded.
  std::array<std::uint32_t, std::size_t{47} * 4> next_states;
  std::array<std::uint32_t, kContexts> first_states;
};

const CoderTables& coder_tables();

}  // namespace mjpegd::j2k
