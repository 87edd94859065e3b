#pragma once

#include <array>
#include <string>
#include <string_view>

namespace mjpegd::test {

/// Chance would hardly ever make a whole JPEG. So in a fuzzer's input, `$` and a digit stand for a
/// sound segment, and all other bytes for themselves.
inline std::string run_jpeg_script(std::string_view script) {
  using namespace std::string_literals;
  static const std::string start = "\xFF\xD8\xFF\xDB\0\x43\0"s + std::string(64, '\x10');
  static const std::string size = "\xFF\xC0\0\x11\x08\0\x10\0\x10"s;
  static const std::string components = "\x03\x01\x22\0\x02\x11\0\x03\x11\0"s;
  static const std::string scan = "\xFF\xDA\0\x0C\x03\x01\0\x02\x11\x03\x11\0\x3F\0"s;
  static const std::string end = "\x28\xA2\x8A\0\xFF\xD9"s;
  static const std::array parts = {start,
                                   size,
                                   components,
                                   scan,
                                   end,
                                   start + size + components + scan + end,
                                   start + "\xFF\xC0\0\x11\x08"s,
                                   components + scan + end,
                                   "\xFF\xE1\0\x20"
                                   "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01"s,
                                   "\r\n--frame\r\nContent-Type: image/jpeg\r\n\r\n"s};
  std::string bytes;
  for (std::size_t at = 0; at < script.size(); ++at) {
    const bool named = script[at] == '$' && at + 1 < script.size() && script[at + 1] >= '0' &&
                       script[at + 1] <= '9';
    named ? bytes += parts[script[++at] - '0'] : bytes += script[at];
  }
  return bytes;
}

}  // namespace mjpegd::test
