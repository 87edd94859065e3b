#include "proto/http_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>

namespace mjpegd {
namespace {

std::string percent_decode(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const bool escaped = text.front() == '%' && text.size() >= 3;
    const auto byte = escaped ? parse_integer(text.substr(1, 2), 0, 255, 16) : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text.front();
    text.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

std::string percent_encode(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string encoded;
  for (const unsigned char c : text) {
    if (c > ' ' && c <= '~' &&
        std::string_view("%?&=#").find(static_cast<char>(c)) == std::string_view::npos) {
      encoded += static_cast<char>(c);
    } else {
      encoded += {'%', kDigits[c >> 4], kDigits[c & 15]};
    }
  }
  return encoded;
}

std::string unix_seconds(std::chrono::system_clock::time_point time) {
  const auto micros = time.time_since_epoch() / std::chrono::microseconds(1);
  const std::string padded_fraction = concat(1'000'000 + micros % 1'000'000).substr(1);
  return concat(micros / 1'000'000, ".", padded_fraction);
}

}  // namespace

std::string part_head(const Packet& packet) {
  return concat("--mjpegd\r\nContent-Type: ", media_type(packet.codec),
                "\r\nContent-Length: ", packet.bytes.size(), "\r\n", stamp_headers(packet.stamp),
                "\r\n");
}

std::string stamp_headers(const FrameStamp& stamp) {
  return concat("X-Timestamp: ", unix_seconds(stamp.arrival), "\r\nX-Sequence: ", stamp.sequence,
                "\r\n", stamp.pts ? concat("X-Pts: ", *stamp.pts, "\r\n") : "",
                stamp.no_signal ? "X-No-Signal: 1\r\n" : "");
}

Target parse_target(std::string_view target) {
  Target parsed{.path = percent_decode(take_until(target, '?'))};
  while (!target.empty()) {
    std::string_view value = take_until(target, '&');
    const std::string_view key = take_until(value, '=');
    if (!key.empty()) parsed.query.push_back({percent_decode(key), percent_decode(value)});
  }
  return parsed;
}

std::string show_target(const Target& target) {
  std::string query;
  for (const auto& [key, value] : target.query)
    query += concat(query.empty() ? "?" : "&", percent_encode(key), "=", percent_encode(value));
  return percent_encode(target.path) + query;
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
