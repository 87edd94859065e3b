#include "server/modules/ffmpeg/period_field.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "encoder/base/text.h"

extern "C" {
#include <libavutil/rational.h>
}

namespace mjpegd {
namespace {

/// Each field lies well within so many bytes of the start of its header.
constexpr std::size_t kHeadBytes = 1024;
/// The main header of an AVI repeats the period there, in microseconds.
constexpr std::int64_t kAviMicrosecondsAt = 32;
constexpr int kLargestAviTerm = 1'000'000;

std::string big_endian(double value, int bytes) {
  const auto number = static_cast<std::uint64_t>(
      std::clamp(std::round(value), 1.0, std::ldexp(1, 8 * bytes - 1) - 1));
  std::string text;
  for (int shift = 8 * bytes - 8; shift >= 0; shift -= 8)
    text += static_cast<char>(number >> shift);
  return text;
}

std::string little_endian_word(double value) {
  const std::string text = big_endian(value, 4);
  return {text.rbegin(), text.rend()};
}

bool overwrite(int descriptor, std::int64_t offset, const std::string& bytes) {
  return pwrite(descriptor, bytes.data(), bytes.size(), offset) == std::ssize(bytes);
}

}  // namespace

void PeriodField::look_in(std::span<const std::uint8_t> bytes, int descriptor) {
  if (place_) return;
  place_ = find(text_of(bytes).substr(0, kHeadBytes));
  if (place_) place_->offset += lseek(descriptor, 0, SEEK_CUR);
}

std::optional<PeriodField::Place> PeriodField::find(std::string_view head) const {
  constexpr std::string_view kDefaultDuration = "\x23\xE3\x83";
  const std::size_t found = head.find(kind_ == Kind::avi        ? "strh"
                                      : kind_ == Kind::matroska ? kDefaultDuration
                                                                : "tfhd");
  if (found == std::string_view::npos || found + 8 > head.size()) return {};
  const auto at = static_cast<std::int64_t>(found);
  // The scale and the rate follow the chunk's name, its size, and five other words.
  if (kind_ == Kind::avi) return Place{at + 28, 8};
  if (kind_ == Kind::matroska) {
    const int bytes = static_cast<std::uint8_t>(head[found + 3]) - 0x80;
    return bytes >= 1 && bytes <= 8 ? std::optional(Place{at + 4, bytes}) : std::nullopt;
  }
  // The flags say whether there is a duration, and whether an offset and an index come before it.
  const auto flags = static_cast<std::uint8_t>(head[found + 7]);
  if ((flags & 8) == 0) return {};
  return Place{at + 12 + ((flags & 1) != 0 ? 8 : 0) + ((flags & 2) != 0 ? 4 : 0), 4};
}

bool PeriodField::write(std::chrono::duration<double> period, std::chrono::duration<double> tick,
                        int descriptor) const {
  if (!place_) return true;
  if (kind_ != Kind::avi) {
    const double count = kind_ == Kind::matroska ? 1e9 * period.count() : period / tick;
    return overwrite(descriptor, place_->offset, big_endian(count, place_->bytes));
  }
  const AVRational seconds = av_d2q(period.count(), kLargestAviTerm);
  return overwrite(descriptor, place_->offset,
                   little_endian_word(seconds.num) + little_endian_word(seconds.den)) &&
         overwrite(descriptor, kAviMicrosecondsAt, little_endian_word(1e6 * period.count()));
}

}  // namespace mjpegd
