#pragma once

#include "encoder/j2k/bits.h"
#include "encoder/j2k/contexts.h"

namespace mjpegd::j2k {

/// The arithmetic coder of T.800, Annex C. It has no branch on the data but for its output, which
/// waits in a wide register until there are several bytes. A copy of the coder records its state
/// after a pass, from which cut() later finds where the code may be truncated.
class MqCoder {
 public:
  /// No symbol adds more bytes than this.
  static constexpr int kMostBytes = 3;

  /// It also writes the byte before `code`.
  MJPEGD_SHARED explicit MqCoder(std::uint8_t* code) : last_(code - 1) { *last_ = 0; }

  MJPEGD_SHARED void encode(const std::uint8_t* symbols, const std::uint8_t* end,
                            std::uint32_t* states, const std::uint32_t* next_states) {
    constexpr int kMostWaiting = 20;
    MqCoder now = *this;
    for (; symbols != end; ++symbols) {
      const std::uint32_t symbol = *symbols;
      const std::uint32_t state = states[symbol / 2];
      const std::uint32_t next = next_states[(state & 0xFF) * 2 + symbol % 2];
      const std::uint32_t qe = state >> 16;
      const std::uint32_t rest = now.range_ - qe;
      // All ones for the upper part, which is the more probable bit's unless it is the smaller.
      const std::uint32_t upper = ((symbol ^ state ^ (rest - qe) >> 31) & 1) - 1;
      const std::uint32_t range = qe + ((rest - qe) & upper);
      const int shift = leading_zeros(range) - 16;
      const auto stays = static_cast<std::uint32_t>(static_cast<std::int16_t>(range) >> 15);
      states[symbol / 2] = next ^ ((next ^ state) & stays);
      now.range_ = range << shift;
      now.low_ = (now.low_ + (qe & upper)) << shift;
      now.waiting_ += shift;
      if (now.waiting_ >= kMostWaiting) now.write_bytes();
    }
    *this = now;
  }

  /// Gives a copy of the coder that records the end of the symbols so far.
  MJPEGD_SHARED MqCoder mark() {
    write_bytes();
    MqCoder place = *this;
    place.low_ += std::uint64_t{*last_} << (kByteEnd + waiting_);
    return place;
  }

  /// Writes out the interval's lower end, since a decoder pads a truncated code with ones.
  MJPEGD_SHARED void finish() {
    for (int i = 0; i < 2; ++i) {
      write_bytes();
      low_ <<= 20;
      waiting_ += 20;
    }
    write_bytes();
  }

  /// Call this on a mark(). It gives the end of the shortest prefix of the finished code that,
  /// padded with ones, still lies in the mark's interval. The prefix is not empty, and does not end
  /// in FF.
  [[nodiscard]] MJPEGD_SHARED const std::uint8_t* cut(const std::uint8_t* code,
                                                      const MqCoder& finished) const {
    constexpr int kFraction = 24;
    auto low = static_cast<std::int64_t>(low_ << kFraction);
    const std::int64_t range = std::int64_t{range_} << kFraction;
    int weight = kByteEnd + waiting_ + kFraction;
    for (const std::uint8_t* byte = last_; byte <= finished.last_ && weight >= 0; ++byte) {
      const std::int64_t unit = std::int64_t{1} << weight;
      low -= *byte * unit;
      if (byte >= code && *byte != 0xFF && low < unit && unit <= low + range) return byte + 1;
      weight -= *byte == 0xFF ? 7 : 8;
    }
    return finished.last_ + 1;
  }

  [[nodiscard]] MJPEGD_SHARED const std::uint8_t* position() const { return last_; }

 private:
  /// With nothing waiting, this bit of `low_` is a carry into the last byte.
  static constexpr int kByteEnd = 27;

  MJPEGD_SHARED void write_bytes() {
    std::uint32_t last = *last_;
    while (waiting_ >= 0) {
      // After FF a carry stays, as the top bit of a byte that has only seven of its own.
      const std::uint64_t carry = last == 0xFF ? 0 : low_ >> (kByteEnd + waiting_);
      low_ -= carry << (kByteEnd + waiting_);
      last += static_cast<std::uint32_t>(carry);
      *last_ = static_cast<std::uint8_t>(last);
      waiting_ -= last == 0xFF ? 7 : 8;
      last = static_cast<std::uint32_t>(low_ >> (kByteEnd + waiting_));
      low_ -= std::uint64_t{last} << (kByteEnd + waiting_);
      ++last_;
    }
    *last_ = static_cast<std::uint8_t>(last);
  }

  std::uint64_t low_ = 0;
  std::uint32_t range_ = 0x8000;
  int waiting_ = -12;  ///< The standard's CT, negated.
  std::uint8_t* last_;
};

}  // namespace mjpegd::j2k
