#include "proto/http_text.h"

#include <array>
#include <charconv>
#include <chrono>

#include "encoder/codecs.h"

namespace mjpegd {

std::string unix_seconds(std::chrono::system_clock::time_point time) {
  const auto micros = time.time_since_epoch() / std::chrono::microseconds(1);
  const std::string padded_fraction = concat(1'000'000 + micros % 1'000'000).substr(1);
  return concat(micros / 1'000'000, ".", padded_fraction);
}

std::string part_head(const Packet& packet, std::string_view more) {
  return concat("--mjpegd\r\nContent-Type: ", codec_info(packet.codec).frame_type,
                "\r\nContent-Length: ", packet.bytes.size(), "\r\n", stamp_headers(packet.stamp),
                more, "\r\n");
}

std::string stamp_headers(const FrameStamp& stamp) {
  return concat("X-Timestamp: ", unix_seconds(stamp.arrival), "\r\nX-Sequence: ", stamp.sequence,
                "\r\n", stamp.pts ? concat("X-Pts: ", *stamp.pts, "\r\n") : "",
                stamp.no_signal ? "X-No-Signal: 1\r\n" : "",
                stamp.meta ? concat("X-Meta: ", *stamp.meta, "\r\n") : "");
}

std::string stamp_json(const FrameStamp& stamp) {
  return concat(R"({"timestamp":)", unix_seconds(stamp.arrival), R"(,"sequence":)", stamp.sequence,
                R"(,"pts":)", stamp.pts ? concat(*stamp.pts) : "null", R"(,"no_signal":)",
                stamp.no_signal ? "true" : "false", R"(,"meta":)",
                stamp.meta ? *stamp.meta : "null", "}");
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
