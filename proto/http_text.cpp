#include "proto/http_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>

#include "encoder/codecs.h"

namespace mjpegd {
namespace {

std::string unix_seconds(std::chrono::system_clock::time_point time) {
  const auto micros = time.time_since_epoch() / std::chrono::microseconds(1);
  const std::string padded_fraction = concat(1'000'000 + micros % 1'000'000).substr(1);
  return concat(micros / 1'000'000, ".", padded_fraction);
}

}  // namespace

std::string part_head(const Packet& packet) {
  return concat("--mjpegd\r\nContent-Type: ", codec_info(packet.codec).frame_type,
                "\r\nContent-Length: ", packet.bytes.size(), "\r\n", stamp_headers(packet.stamp),
                "\r\n");
}

std::string stamp_headers(const FrameStamp& stamp) {
  return concat("X-Timestamp: ", unix_seconds(stamp.arrival), "\r\nX-Sequence: ", stamp.sequence,
                "\r\n", stamp.pts ? concat("X-Pts: ", *stamp.pts, "\r\n") : "",
                stamp.no_signal ? "X-No-Signal: 1\r\n" : "");
}

std::string chunk_head(std::size_t size) {
  std::array<char, 2 * sizeof size> digits{};
  return std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), size, 16).ptr) +
         "\r\n";
}

std::optional<std::size_t> parse_chunk_size(std::string_view line) {
  std::string_view before_extensions = take_until(line, ';');
  return parse_integer(take_word(before_extensions), 0, INT64_MAX, 16);
}

}  // namespace mjpegd
