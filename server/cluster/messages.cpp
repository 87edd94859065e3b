#include "server/cluster/messages.h"

#include <fmt/core.h>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <stdexcept>

#include "encoder/codecs.h"
#include "proto/hello.h"

// The readers here throw at anything unexpected, as Boost.JSON does, and parsed() catches that.

namespace mjpegd {
namespace {

namespace json = boost::json;

constexpr std::int64_t kMaxRelayedBytes = std::int64_t{1} << 31;
/// A time up to this fits a clock's nanoseconds with room to spare.
constexpr std::int64_t kMostMilliseconds = 5'000'000'000'000;
/// The version of the state folder's file of masks.
constexpr std::int64_t kRulesFormat = 1;

template <class Read>
auto parsed(std::string_view text, Read read) -> std::optional<decltype(read(json::value()))> {
  try {
    return read(json::parse(text));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {
    return {};
  }
}

void require(bool holds) {
  if (!holds) throw std::invalid_argument("a value is out of its range");
}

template <class T>
T required(std::optional<T> value) {
  if (!value) throw std::invalid_argument("a value can't be read");
  return std::move(*value);
}

std::string text_in(const json::value& value) { return std::string(value.as_string()); }

std::int64_t number_in(const json::value& value, std::int64_t most = INT64_MAX / 2) {
  const auto number = value.to_number<std::int64_t>();
  require(number >= 0 && number <= most);
  return number;
}

std::string name_in(const json::value& value) {
  std::string name = text_in(value);
  require(static_cast<bool>(check_stream_name(name)));
  return name;
}

Size size_in(const json::value& value) { return required(parse_size(value.as_string())); }

Codec codec_in(const json::value& value) {
  const CodecInfo* found = find_codec(value.as_string());
  if (found == nullptr) throw std::invalid_argument("the codec is unknown");
  return found->codec;
}

Mask mask_in(const json::value& value) { return required(parse_mask(value.as_string())); }

json::value mask_value(const Mask& mask) {
  return json::string(mask.empty() ? "off" : show_mask(mask));
}

template <class Items, class Write>
json::array array_of(const Items& items, Write write) {
  json::array array;
  for (const auto& item : items) array.emplace_back(write(item));
  return array;
}

template <class Read>
auto list_in(const json::value& value, Read read) {
  std::vector<decltype(read(value))> items;
  for (const json::value& item : value.as_array()) items.push_back(read(item));
  return items;
}

json::object advert_object(const Advert& advert) {
  json::object object = {{"name", advert.name},
                         {"live", advert.live},
                         {"held", advert.held},
                         {"resident", advert.resident},
                         {"next_sequence", advert.next_sequence},
                         {"codec", codec_info(advert.codec).name},
                         {"viewers", advert.viewers}};
  object["status"] = json::parse(advert.status);
  if (advert.age) object["age_ms"] = advert.age->count();
  if (advert.size) object["size"] = show_size(*advert.size);
  return object;
}

Advert advert_in(const json::value& value) {
  const json::object& object = value.as_object();
  Advert advert{.name = name_in(object.at("name")),
                .live = object.at("live").as_bool(),
                .held = object.at("held").as_bool(),
                .resident = object.at("resident").as_bool(),
                .next_sequence = static_cast<std::uint64_t>(number_in(object.at("next_sequence"))),
                .codec = codec_in(object.at("codec")),
                .viewers = static_cast<std::size_t>(number_in(object.at("viewers"), INT32_MAX)),
                .status = json::serialize(object.at("status").as_object())};
  if (const json::value* age = object.if_contains("age_ms"))
    advert.age.emplace(number_in(*age, kMostMilliseconds));
  if (const json::value* size = object.if_contains("size")) advert.size = size_in(*size);
  const json::value* playback = object.at("status").as_object().if_contains("playback");
  if (playback != nullptr && !playback->is_null()) advert.playback = text_in(*playback);
  return advert;
}

json::object rules_object(const StreamRules& rules) {
  json::object object = {{"name", rules.name}};
  if (!rules.view_digest.empty()) object["view_digest"] = rules.view_digest;
  if (!rules.publish_digest.empty()) object["publish_digest"] = rules.publish_digest;
  if (!rules.mask.empty()) object["mask"] = mask_value(rules.mask);
  if (const std::optional<MaskChange>& change = rules.mask_change) {
    object["mask_change"] =
        json::object{{"version", change->version},
                     {"mask", change->mask ? mask_value(*change->mask) : json::value()},
                     {"overrides", mask_value(change->overrides)}};
  }
  object["mask_sizes"] = array_of(rules.mask_sizes, [](const MaskSize& one) {
    return json::object{{"mask", one.mask}, {"size", show_size(one.size)}, {"since", one.since}};
  });
  return object;
}

StreamRules rules_in(const json::value& value) {
  const json::object& object = value.as_object();
  StreamRules rules = {.name = name_in(object.at("name"))};
  if (const json::value* view = object.if_contains("view_digest"))
    rules.view_digest = text_in(*view);
  if (const json::value* publish = object.if_contains("publish_digest"))
    rules.publish_digest = text_in(*publish);
  if (const json::value* mask = object.if_contains("mask")) rules.mask = mask_in(*mask);
  if (const json::value* change = object.if_contains("mask_change")) {
    const json::value& mask = change->at("mask");
    rules.mask_change = {number_in(change->at("version")),
                         mask.is_null() ? std::nullopt : std::optional(mask_in(mask)),
                         mask_in(change->at("overrides"))};
  }
  rules.mask_sizes = list_in(object.at("mask_sizes"), [](const json::value& one) {
    return MaskSize{show_mask(mask_in(one.at("mask"))), size_in(one.at("size")),
                    number_in(one.at("since"))};
  });
  return rules;
}

std::chrono::system_clock::time_point time_in(const json::value& microseconds) {
  return std::chrono::system_clock::time_point(
      std::chrono::microseconds(number_in(microseconds, 1000 * kMostMilliseconds)));
}

RelayHead relay_head_in(const json::value& value) {
  const json::object& object = value.as_object();
  RelayHead head{.bytes = static_cast<std::size_t>(number_in(object.at("bytes"), kMaxRelayedBytes)),
                 .meta_bytes = static_cast<std::size_t>(
                     number_in(object.at("meta_bytes"), kMaxEscapedMetaBytes))};
  require(head.bytes > 0);
  Packet& packet = head.packet;
  packet.stamp = {.sequence = static_cast<std::uint64_t>(number_in(object.at("sequence"))),
                  .arrival = time_in(object.at("arrival_us")),
                  .no_signal = object.at("no_signal").as_bool(),
                  .idle = object.at("idle").as_bool()};
  if (const json::value* pts = object.if_contains("pts"))
    packet.stamp.pts = pts->to_number<std::int64_t>();
  if (const json::value* moved = object.if_contains("last_movement_us")) {
    packet.stamp.last_movement = time_in(*moved);
    packet.stamp.screen = object.at("screen").as_bool();
  }
  const Size size = size_in(object.at("size"));
  packet.format.width = size.width;
  packet.format.height = size.height;
  packet.format.rate = required(parse_ratio(object.at("rate").as_string(), '/'));
  packet.codec = codec_in(object.at("codec"));
  packet.admin_only = object.at("admin_only").as_bool();
  return head;
}

}  // namespace

std::string report_json(const NodeReport& report) {
  const auto as_text = [](const std::string& name) { return json::string(name); };
  return json::serialize(json::object{{"streams", array_of(report.streams, advert_object)},
                                      {"rules", array_of(report.rules, rules_object)},
                                      {"configured", array_of(report.configured, as_text)}});
}

std::optional<NodeReport> parse_report(std::string_view text) {
  return parsed(text, [](const json::value& value) {
    return NodeReport{list_in(value.at("streams"), advert_in), list_in(value.at("rules"), rules_in),
                      list_in(value.at("configured"), name_in)};
  });
}

std::string rules_json(const std::vector<StreamRules>& rules) {
  return json::serialize(
             json::object{{"format", kRulesFormat}, {"rules", array_of(rules, rules_object)}}) +
         "\n";
}

std::optional<std::vector<StreamRules>> parse_rules(std::string_view text) {
  return parsed(text, [](const json::value& value) {
    require(number_in(value.at("format")) == kRulesFormat);
    return list_in(value.at("rules"), rules_in);
  });
}

std::string relay_head(const Packet& packet) {
  const FrameFormat& format = packet.format;
  const FrameStamp& stamp = packet.stamp;
  json::object object = {
      {"bytes", packet.bytes.size()},
      {"meta_bytes", stamp.meta ? stamp.meta->size() : 0},
      {"sequence", stamp.sequence},
      {"arrival_us", stamp.arrival.time_since_epoch() / std::chrono::microseconds(1)},
      {"size", show_size({format.width, format.height})},
      {"rate", fmt::format("{}/{}", format.rate.numerator, format.rate.denominator)},
      {"codec", codec_info(packet.codec).name},
      {"no_signal", stamp.no_signal},
      {"idle", stamp.idle},
      {"admin_only", packet.admin_only}};
  if (stamp.pts) object["pts"] = *stamp.pts;
  if (const auto& moved = stamp.last_movement) {
    object["last_movement_us"] = moved->time_since_epoch() / std::chrono::microseconds(1);
    object["screen"] = stamp.screen;
  }
  return json::serialize(object) + "\n" + (stamp.meta ? *stamp.meta : "");
}

std::optional<RelayHead> parse_relay_head(std::string_view line) {
  return parsed(line, relay_head_in);
}

}  // namespace mjpegd
