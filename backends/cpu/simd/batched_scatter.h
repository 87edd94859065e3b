#pragma once

// scatter.h, where vectors work out every value and its place, so that all that is left to do one
// by one is to store them. Needs `Vec` and `place_tokens`.

namespace mjpegd::cpu::MJPEGD_ISA {

inline std::size_t scatter(std::span<const jpeg::Token> tokens, std::int16_t* coefficients, int& at,
                           int end) {
  constexpr std::size_t kBatch = 512;
  alignas(64) std::array<std::int16_t, kBatch> values;
  alignas(64) std::array<std::uint16_t, kBatch> places;
  const std::size_t most = std::min(tokens.size(), kBatch);
  Vec block(at);
  std::size_t count = 0;
  for (; count < most; count += Vec::kLanes) {
    const int sound = place_tokens(&tokens[count], block, end, &values[count], &places[count]);
    if (sound < Vec::kLanes) {
      count += sound;
      break;
    }
  }
  count = std::min(count, most);
  if (count == 0) return 0;

  // Each group is loaded before any of it is stored, so that no load waits for a store's address.
  constexpr std::size_t kGroup = 8;
  std::size_t i = 0;
  for (; i + kGroup <= count; i += kGroup) {
    std::array<std::size_t, kGroup> group;
    std::array<std::uint64_t, kGroup / 4> words;
    std::memcpy(words.data(), &values[i], sizeof words);
    MJPEGD_UNROLL
    for (std::size_t j = 0; j < kGroup; ++j) group[j] = places[i + j];
    MJPEGD_UNROLL
    for (std::size_t j = 0; j < kGroup; ++j)
      coefficients[group[j]] = static_cast<std::int16_t>(words[j / 4] >> 16 * (j % 4));
  }
  for (; i < count; ++i) coefficients[places[i]] = values[i];
  at = (places[count - 1] & -jpeg::kBlockSize) +
       (tokens[count - 1].passed() >= jpeg::kBlockSize ? jpeg::kBlockSize : 0);
  return count;
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
