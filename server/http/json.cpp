#include "server/http/json.h"

#include <array>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <charconv>

#include "proto/options.h"

namespace mjpegd {
namespace {

namespace json = boost::json;

/// Boost.JSON alone would put all on one line, and write 29.97 as 2.997E1.
std::string print(const json::value& value, const std::string& newline = "\n") {
  if (value.is_double()) {
    std::array<char, 32> digits{};
    const auto printed = std::to_chars(digits.begin(), digits.end(), value.get_double(),
                                       std::chars_format::fixed, 2);
    return printed.ec == std::errc() ? std::string(digits.data(), printed.ptr) : "null";
  }
  const std::string inner = newline + "  ";
  std::string items;
  if (const json::object* object = value.if_object()) {
    for (const auto& [key, item] : *object) {
      items += concat(",", inner, json::serialize(key), ": ", print(item, inner));
    }
  } else if (const json::array* array = value.if_array()) {
    for (const json::value& item : *array) items += concat(",", inner, print(item, inner));
  }
  if (items.empty()) return json::serialize(value);
  return concat(value.is_object() ? "{" : "[", items.substr(1), newline,
                value.is_object() ? "}" : "]");
}

std::string document(const json::object& object) { return print(object) + "\n"; }

json::object options_object(const Fields& fields) {
  json::object object;
  for (const auto& [key, value] : fields) {
    if (value.empty()) {
      object[key] = nullptr;
    } else if (find_option(key)->type == Option::Type::integer) {
      object[key] = std::stoll(value);
    } else {
      object[key] = value;
    }
  }
  return object;
}

json::object stream_object(const StreamStatus& stream) {
  const RenditionStatus& output = stream.output;
  json::object object = {{"name", stream.name},
                         {"live", stream.live},
                         {"viewers", output.viewers},
                         {"frames_in", stream.frames_in},
                         {"frames_encoded", output.frames_encoded},
                         {"frames_dropped", output.frames_dropped},
                         {"fps_in", stream.frames_per_second},
                         {"fps_out", output.frames_per_second},
                         {"bitrate_out", static_cast<std::int64_t>(output.bits_per_second)},
                         {"delay_ms", output.delay_ms},
                         {"input", nullptr},
                         {"output", options_object(show_options(output.settings))},
                         {"guessed", json::array()},
                         {"error", nullptr}};
  if (stream.format) object["input"] = options_object(show_options(spell_out(*stream.format)));
  if (stream.guessed.range) object["guessed"].as_array().emplace_back("range");
  if (stream.guessed.matrix) object["guessed"].as_array().emplace_back("matrix");
  const std::string& error = stream.error.empty() ? output.error : stream.error;
  if (!error.empty()) object["error"] = error;
  return object;
}

}  // namespace

std::string stream_json(const StreamStatus& stream) { return document(stream_object(stream)); }

std::string streams_json(std::span<const StreamStatus> streams, std::string_view backend) {
  json::array all;
  for (const StreamStatus& stream : streams) all.emplace_back(stream_object(stream));
  return document({{"version", MJPEGD_VERSION}, {"backend", backend}, {"streams", std::move(all)}});
}

std::string published_json(std::string_view name, std::uint64_t frames) {
  return document({{"name", name}, {"frames", frames}});
}

std::string error_json(std::string_view word, std::string_view message) {
  return document({{"error", word}, {"message", message}});
}

}  // namespace mjpegd
