#include "server/net/metadata.h"

#include <bit>
#include <boost/json/parse.hpp>

#include "encoder/base/frame.h"
#include "encoder/base/text.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

constexpr std::size_t kMaxMetaDepth = 64;

/// `json` is valid, so it is valid UTF-8, and has control characters only between its values.
std::string in_ascii(std::string_view json) {
  std::string ascii;
  for (std::size_t at = 0; at < json.size();) {
    const auto lead = static_cast<std::uint8_t>(json[at++]);
    if (lead < 0x7F) {
      ascii += lead < ' ' ? ' ' : static_cast<char>(lead);
      continue;
    }
    const int length = std::countl_one(lead);
    unsigned point = lead & 0x7FU >> length;
    for (int i = 1; i < length; ++i) point = point << 6 | (json[at++] & 0x3F);
    if (point > 0xFFFF) {
      ascii += fmt::format("\\u{:04x}", 0xD7C0 + (point >> 10));
      point = 0xDC00 + (point & 0x3FF);
    }
    ascii += fmt::format("\\u{:04x}", point);
  }
  return ascii;
}

/// The length of the escapes at the start of `json` that in_ascii() could have written.
std::size_t escaped_bytes(std::string_view json) {
  constexpr std::size_t kEscapeBytes = 6;
  std::size_t at = 0;
  while (json.size() - at >= kEscapeBytes && json.substr(at).starts_with("\\u") &&
         parse_integer(json.substr(at + 2, 4), 0x7F, 0xFFFF, 16))
    at += kEscapeBytes;
  return at;
}

boost::system::error_code fault_in_json(std::string_view json) {
  boost::system::error_code error;
  boost::json::parse_options options;
  options.max_depth = kMaxMetaDepth;
  boost::json::parse(json, error, {}, options);
  return error;
}

}  // namespace

bool is_metadata(std::string_view json) { return !fault_in_json(json); }

std::string export_metadata(std::string_view ascii) {
  std::string json;
  while (!ascii.empty()) {
    const std::size_t escaped = escaped_bytes(ascii);
    const std::string_view piece = ascii.substr(0, escaped > 0             ? escaped
                                                   : ascii.front() == '\\' ? 2
                                                                           : 1);
    boost::system::error_code error;
    const boost::json::value text =
        escaped > 0 ? boost::json::parse(fmt::format("\"{}\"", piece), error) : nullptr;
    json += text.is_string() ? std::string_view(text.get_string()) : piece;
    ascii.remove_prefix(piece.size());
  }
  return json;
}

Result<std::shared_ptr<const std::string>> import_metadata(std::string_view json) {
  const auto too_long = [](std::size_t bytes, std::string_view when, std::size_t most) {
    return errors::bad_frame("a frame's metadata has {} bytes{}: give at most {}", bytes, when,
                             most);
  };
  if (json.size() > kMaxMetaBytes) return too_long(json.size(), "", kMaxMetaBytes);
  if (const boost::system::error_code error = fault_in_json(json))
    return errors::bad_frame("the metadata {} can't be read ({}): give JSON in UTF-8, on one line",
                             quote(json), error.message());
  std::string ascii = in_ascii(trimmed(json));
  if (ascii.size() > kMaxEscapedMetaBytes)
    return too_long(ascii.size(), " once it is escaped", kMaxEscapedMetaBytes);
  return std::make_shared<const std::string>(std::move(ascii));
}

}  // namespace mjpegd
