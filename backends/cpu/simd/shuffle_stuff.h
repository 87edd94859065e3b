#pragma once

// jpeg::Stuff by shuffle tables. Needs `Vec`, `Row` and `full_bytes`.

namespace mjpegd::cpu::MJPEGD_ISA {

/// For each mask of eight bytes, the shuffle that puts a zero after those that it picks.
alignas(16) inline constexpr auto kSpread = [] {
  std::array<std::uint8_t, std::size_t{256} * 16> table{};
  table.fill(kNoByte);
  for (int mask = 0; mask < 256; ++mask) {
    for (int from = 0, to = 16 * mask; from < 8; to += 1 + (mask >> from & 1), ++from) {
      table[to] = static_cast<std::uint8_t>(from);
    }
  }
  return table;
}();

inline std::uint8_t* stuff(const std::uint8_t* in, std::size_t count, int shift,
                           std::uint8_t* out) {
  constexpr std::size_t kBytes = sizeof(Vec);
  const Vec own_bits((0xFF >> shift) * 0x0101);
  for (std::size_t done = 0; done < count; done += kBytes) {
    const Vec carried = Vec::load(in + done - 1) << (8 - shift);
    const Vec bytes = carried ^ ((carried ^ (Vec::load(in + done) >> shift)) & own_bits);
    const std::size_t valid = std::min(kBytes, count - done);
    std::uint64_t full = full_bytes(bytes) & ((std::uint64_t{1} << valid) - 1);
    if (full == 0) [[likely]] {
      bytes.store(out);
    } else {
      alignas(kBytes) std::array<std::uint8_t, kBytes> staged;
      bytes.store(staged.data());
      MJPEGD_UNROLL
      for (std::size_t i = 0; i < kBytes; i += 8, full >>= 8) {
        Row::load_half(&staged[i]).shuffled(Row::load(&kSpread[full % 256 * 16])).store(out + i);
        out += bit_count(full % 256);
      }
    }
    out += valid;
  }
  return out;
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
