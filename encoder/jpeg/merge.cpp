#include "encoder/jpeg/merge.h"

#include <algorithm>

namespace mjpegd::jpeg {

Merger::Merger(std::uint8_t* out, std::span<const std::uint8_t> header, Stuff stuff)
    : out_(std::ranges::copy(header, out).out), stuff_(stuff) {}

void Merger::append(std::uint8_t* piece, std::size_t bits) {
  const std::size_t total = carry_bits_ + bits;
  piece[-1] = static_cast<std::uint8_t>(carry_);
  out_ = stuff_(piece, total / 8, carry_bits_, out_);
  const std::uint8_t* last = piece + bits / 8;
  carry_ = static_cast<unsigned>(last[-1] << 8 | last[0]) >> (8 - bits % 8);
  carry_bits_ = static_cast<int>(total % 8);
}

void Merger::close_interval(std::uint8_t marker) {
  if (carry_bits_ > 0) {
    const auto padded =
        static_cast<std::uint8_t>(carry_ << (8 - carry_bits_) | 0xFFU >> carry_bits_);
    *out_++ = padded;
    if (padded == 0xFF) *out_++ = 0;
    carry_bits_ = 0;
  }
  *out_++ = 0xFF;
  *out_++ = marker;
}

}  // namespace mjpegd::jpeg
