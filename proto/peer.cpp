#include "proto/peer.h"

#include "proto/codec_field.h"
#include "proto/hello.h"
#include "proto/input_format.h"
#include "proto/options.h"
#include "proto/text.h"
#include "proto/values.h"

namespace mjpegd {
namespace {

constexpr std::int64_t kMaxRelayedBytes = std::int64_t{1} << 31;
/// Such a time fits a clock's nanoseconds with room to spare.
constexpr std::int64_t kMostMilliseconds = 5'000'000'000'000;

std::optional<std::int64_t> take_number(Fields& fields, std::string_view key,
                                        std::int64_t most = INT64_MAX, std::int64_t least = 0) {
  return parse_integer(take_field(fields, key).value_or(""), least, most);
}

std::string mask_text(const Mask& mask) {
  return mask.empty() ? "off" : find_option("mask")->show({.output = {.mask = mask}});
}

std::optional<Mask> take_mask(Fields& fields, std::string_view key) {
  Options options;
  if (!find_option("mask")->parse(take_field(fields, key).value_or(""), options)) return {};
  return options.output.mask;
}

}  // namespace

std::string advert_line(const Advert& advert) {
  return concat("name=", advert.name, " live=", advert.live ? 1 : 0, " held=", advert.held ? 1 : 0,
                " resident=", advert.resident ? 1 : 0, " next=", advert.next_sequence,
                advert.age ? concat(" age=", advert.age->count()) : "",
                advert.size ? concat(" size=", advert.size->width, "x", advert.size->height) : "",
                codec_field(advert.codec), " viewers=", advert.viewers, " ", advert.status, "\n");
}

std::optional<Advert> parse_advert(std::string_view line) {
  const std::size_t status = line.find('{');
  if (status == std::string_view::npos) return {};
  Fields fields = split_fields(line.substr(0, status));
  Advert advert{
      .name = take_field(fields, "name").value_or(""),
      .live = take_field(fields, "live") == "1",
      .held = take_field(fields, "held") == "1",
      .resident = take_field(fields, "resident") == "1",
      .next_sequence =
          static_cast<std::uint64_t>(take_number(fields, "next", INT64_MAX / 2).value_or(0)),
      .size = parse_size(take_field(fields, "size").value_or("")),
      .codec = take_codec_field(fields),
      .viewers = static_cast<std::size_t>(take_number(fields, "viewers", INT32_MAX).value_or(0)),
      .status = std::string(line.substr(status))};
  if (const auto age = take_number(fields, "age", kMostMilliseconds)) advert.age.emplace(*age);
  if (!check_stream_name(advert.name)) return {};
  return advert;
}

std::string rules_line(const StreamRules& rules) {
  const std::optional<MaskChange>& change = rules.mask_change;
  return concat(kRulesKey,
                join_fields({{"name", rules.name},
                             {"view", rules.view_digest},
                             {"publish", rules.publish_digest},
                             {"mask", mask_text(rules.mask)},
                             {"version", change ? concat(change->version) : ""},
                             {"changed", change && change->mask ? mask_text(*change->mask) : ""},
                             {"overrides", change ? mask_text(change->overrides) : ""}}),
                "\n");
}

std::optional<StreamRules> parse_rules(std::string_view line) {
  if (take_word(line) != kRulesKey) return {};
  Fields fields = split_fields(line);
  StreamRules rules = {.name = take_field(fields, "name").value_or(""),
                       .view_digest = take_field(fields, "view").value_or(""),
                       .publish_digest = take_field(fields, "publish").value_or(""),
                       .mask = take_mask(fields, "mask").value_or(Mask())};
  if (const auto version = take_number(fields, "version", INT64_MAX / 2))
    rules.mask_change = {*version, take_mask(fields, "changed"),
                         take_mask(fields, "overrides").value_or(Mask())};
  if (!check_stream_name(rules.name)) return {};
  return rules;
}

std::string relay_head(const Packet& packet, bool with_meta) {
  const FrameFormat& format = packet.format;
  const FrameStamp& stamp = packet.stamp;
  return concat(
      "bytes=", packet.bytes.size(), " seq=", stamp.sequence,
      " arrival=", stamp.arrival.time_since_epoch() / std::chrono::microseconds(1),
      " size=", format.width, "x", format.height, " rate=", format.rate.numerator, "/",
      format.rate.denominator, stamp.pts ? concat(" pts=", *stamp.pts) : "",
      stamp.no_signal ? " no_signal=1" : "", stamp.resting ? " resting=1" : "",
      codec_field(packet.codec),
      with_meta && stamp.meta ? concat(" meta=", stamp.meta->size(), "\n", *stamp.meta) : "\n");
}

std::optional<RelayHead> parse_relay_head(std::string_view line) {
  Fields fields = split_fields(line);
  const auto bytes = take_number(fields, "bytes", kMaxRelayedBytes, 1);
  const auto sequence = take_number(fields, "seq");
  const auto arrival = take_number(fields, "arrival", 1000 * kMostMilliseconds);
  const std::optional<Size> size = parse_size(take_field(fields, "size").value_or(""));
  const std::optional<Ratio> rate = parse_fraction(take_field(fields, "rate").value_or(""));
  if (!bytes || !sequence || !arrival || !size) return {};
  RelayHead head{.bytes = static_cast<std::size_t>(*bytes),
                 .meta_bytes = static_cast<std::size_t>(
                     take_number(fields, "meta", kMaxEscapedMetaBytes).value_or(0))};
  head.packet.stamp = {
      .sequence = static_cast<std::uint64_t>(*sequence),
      .arrival = std::chrono::system_clock::time_point(std::chrono::microseconds(*arrival)),
      .pts = take_number(fields, "pts", INT64_MAX, INT64_MIN),
      .no_signal = take_field(fields, "no_signal") == "1",
      .resting = take_field(fields, "resting") == "1"};
  head.packet.format.width = size->width;
  head.packet.format.height = size->height;
  head.packet.codec = take_codec_field(fields);
  if (rate) head.packet.format.rate = *rate;
  return head;
}

}  // namespace mjpegd
