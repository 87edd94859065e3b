#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace mjpegd::jpeg {

/// Copies `count` bytes, each made of the low `shift` bits of `in[i - 1]` and the high bits of
/// `in[i]`, with a zero after every FF. Returns the output's end. It may read and write up to
/// kStuffOvershoot bytes past the ends.
using Stuff = std::uint8_t* (*)(const std::uint8_t* in, std::size_t count, int shift,
                                std::uint8_t* out);
inline constexpr std::size_t kStuffOvershoot = 128;

/// Joins pieces of a scan, which end at any bit, into a JPEG.
class Merger {
 public:
  Merger() = default;
  Merger(std::uint8_t* out, std::span<const std::uint8_t> header, Stuff stuff);

  /// Overwrites the byte before `piece`.
  void append(std::uint8_t* piece, std::size_t bits);

  /// Pads the last byte with ones, and writes a marker.
  void close_interval(std::uint8_t marker);

  [[nodiscard]] std::uint8_t* end() const { return out_; }

 private:
  std::uint8_t* out_ = nullptr;
  Stuff stuff_ = nullptr;
  unsigned carry_ = 0;  ///< Its low `carry_bits_` bits are not written yet.
  int carry_bits_ = 0;
};

}  // namespace mjpegd::jpeg
