#include "server/http/json.h"

#include <fmt/core.h>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <cmath>

#include "engine/keys/recipe_patch.h"
#include "engine/period.h"

namespace mjpegd {
namespace {

namespace json = boost::json;

/// Boost.JSON alone would put all on one line, and write 29.97 as 2.997E1.
std::string print(const json::value& value, const std::string& newline = "\n") {
  if (value.is_double())
    return std::isfinite(value.get_double()) ? fmt::format("{:.2f}", value.get_double()) : "null";
  const std::string inner = newline.empty() ? "" : newline + "  ";
  std::string items;
  if (const json::object* object = value.if_object()) {
    for (const auto& [key, item] : *object) {
      items += fmt::format(",{}{}: {}", inner, json::serialize(key), print(item, inner));
    }
  } else if (const json::array* array = value.if_array()) {
    for (const json::value& item : *array) items += fmt::format(",{}{}", inner, print(item, inner));
  }
  if (items.empty()) return json::serialize(value);
  return fmt::format("{}{}{}{}", value.is_object() ? "{" : "[", items.substr(1), newline,
                     value.is_object() ? "}" : "]");
}

json::object options_object(const Fields& fields) {
  json::object object;
  for (const auto& [key, value] : fields) {
    if (find_option(key)->type == Option::Type::toggle && value != "auto") {
      object[key] = value == "on";
    } else if (value.empty() || value == "off") {
      object[key] = nullptr;
    } else if (find_option(key)->type == Option::Type::integer && value != "auto") {
      object[key] = std::stoll(value);
    } else {
      object[key] = value;
    }
  }
  return object;
}

/// Each value is one that PATCH takes, to bring the key back to what it is in the recipe.
json::object restoring_object(const Recipe& recipe) {
  Fields fields = show_options(recipe);
  take_field(fields, "mask");
  for (Field& field : fields) {
    const auto given = find_option(field.key)->given;
    if (given != nullptr && !(recipe.given.*given)) field.value = "auto";
  }
  return options_object(fields);
}

json::object rendition_object(const RenditionStatus& rendition) {
  return {{"output", options_object(rendition.keys.fields())},
          {"rung", rendition.rung},
          {"delta", rendition.patchable},
          {"viewers", rendition.viewers},
          {"fps_out", rendition.frames_per_second},
          {"bitrate_out", static_cast<std::int64_t>(rendition.bits_per_second)},
          {"error", text_or_null(rendition.error)}};
}

/// Who may see the stream's recordings on this node. It is empty if there are none.
std::string_view playback_of(const std::string& stream, std::span<const OutputStatus> outputs) {
  for (const OutputStatus& output : outputs) {
    if (output.stream == stream && !output.playback.empty()) return output.playback;
  }
  return {};
}

json::object input_object(const FrameFormat& format) {
  InputOptions input = spell_out(format);
  if (format.ignored_orientation != Orientation{}) input.follow_orientation = false;
  return options_object(show_options(input));
}

json::object stream_object(const StreamStatus& stream, std::span<const OutputStatus> outputs) {
  json::array renditions;
  double fastest = 0;
  double bitrate = 0;
  for (const RenditionStatus& rendition : stream.renditions) {
    renditions.emplace_back(rendition_object(rendition));
    fastest = std::max(fastest, rendition.frames_per_second);
    bitrate += rendition.bits_per_second;
  }
  json::array written;
  for (const OutputStatus& output : outputs) {
    if (output.stream != stream.name) continue;
    written.emplace_back(json::object{
        {"url", output.url},
        {"output", options_object(output.keys)},
        {"frames_written", output.frames_written},
        {"frames_dropped", output.frames_dropped},
        {"waiting", output.waiting.value_or(false)},
        {"seconds_held", output.seconds_held},
        {"error", text_or_null(output.error)},
        {"cause", text_or_null(output.cause)},
        {"failing_since",
         output.failing_since ? json::value(unix_time(*output.failing_since)) : json::value()}});
  }
  Recipe in_force = stream.recipe;
  in_force.settings.quality = stream.quality;
  const std::optional<Size>& mask_size = stream.recipe.mask.drawn_on;
  json::array guessed;
  if (stream.guessed.range) guessed.emplace_back("range");
  if (stream.guessed.matrix) guessed.emplace_back("matrix");
  return {
      {"name", stream.name},
      {"live", stream.live},
      {"producer", text_or_null(stream.producer)},
      {"last_live", stream.last_live ? json::value(unix_time(*stream.last_live)) : json::value()},
      {"reason", text_or_null(stream.reason)},
      {"controls", stream.has_controls},
      {"standby", stream.standby},
      {"passthrough", stream.passthrough},
      {"moving", stream.moving ? json::value(*stream.moving) : json::value()},
      {"node", nullptr},
      {"viewers", stream.viewers()},
      {"frames_in", stream.frames_in},
      {"frames_encoded", stream.counts.frames_encoded},
      {"frames_repeated", stream.counts.frames_repeated},
      {"frames_passed", stream.counts.frames_passed},
      {"frames_dropped", stream.counts.frames_dropped},
      {"fps_in", stream.frames_per_second},
      {"fps_out", fastest},
      {"bitrate_out", static_cast<std::int64_t>(bitrate)},
      {"bitrate_sent", static_cast<std::int64_t>(stream.bits_sent_per_second)},
      {"delay_ms", 1e3 * stream.counts.recent_delay},
      {"input", stream.format ? json::value(input_object(*stream.format)) : json::value()},
      {"output", options_object(show_options(in_force))},
      {"configured", restoring_object(stream.configured)},
      {"mask_size", text_or_null(mask_size ? show_size(*mask_size) : "")},
      {"guessed", std::move(guessed)},
      {"renditions", std::move(renditions)},
      {"outputs", std::move(written)},
      {"playback", text_or_null(playback_of(stream.name, outputs))},
      {"error",
       text_or_null(stream.error.empty() ? stream.renditions.front().error : stream.error)}};
}

json::object listed_object(const StreamListing& stream, std::span<const OutputStatus> outputs) {
  json::object object;
  if (stream.elsewhere) {
    const RemoteStream& remote = *stream.remote;
    object = json::parse(remote.advert.status).as_object();
    object["name"] = remote.advert.name;
    object["live"] = remote.advert.live;
    object["node"] = to_string(remote.node.address);
    if (!remote.reachable) {
      object["fps_in"] = object["fps_out"] = object["bitrate_out"] = object["bitrate_sent"] = 0;
      object["reason"] = object["error"] = "its node does not answer: publish it again on another";
    }
  } else {
    object = stream_object(*stream.own, outputs);
  }
  // The strictest of the nodes that record it decides.
  std::string_view playback = stream.own ? playback_of(stream.own->name, outputs) : "";
  for (const RemoteStream& recorder : stream.recorders) {
    if (playback != "admin") playback = recorder.advert.playback;
  }
  object["playback"] = text_or_null(playback);
  object["viewers"] = (stream.own ? stream.own->viewers() : 0) +
                      (stream.remote ? stream.remote->advert.viewers : 0);
  return object;
}

}  // namespace

std::string document(const json::object& object) { return print(object) + "\n"; }

std::string json_line(const json::object& object) { return print(object, ""); }

json::value text_or_null(std::string_view text) {
  return text.empty() ? json::value() : json::value(text);
}

double unix_time(std::chrono::system_clock::time_point time) {
  return std::chrono::duration<double>(time.time_since_epoch()).count();
}

std::string stream_json(const StreamListing& stream, std::span<const OutputStatus> outputs) {
  return document(listed_object(stream, outputs));
}

std::string streams_json(std::span<const StreamListing> streams,
                         std::span<const OutputStatus> outputs, std::string_view backend) {
  json::array all;
  for (const StreamListing& stream : streams) all.emplace_back(listed_object(stream, outputs));
  return document({{"version", MJPEGD_VERSION}, {"backend", backend}, {"streams", std::move(all)}});
}

std::string status_line(const StreamStatus& stream, std::span<const OutputStatus> outputs) {
  return json::serialize(stream_object(stream, outputs));
}

std::string state_json(const StreamStatus& stream, std::span<const ViewerList::Entry> viewers) {
  json::object clients;
  for (const ViewerList::Entry& viewer : viewers) {
    clients[viewer.id] = {{"fps", std::lround(viewer.frames_per_second)},
                          {"extra_headers", viewer.extra_headers},
                          {"advance_headers", viewer.advance_headers},
                          {"dual_final_frames", viewer.dual_final_frames},
                          {"zero_data", false},
                          {"key", viewer.key}};
  }
  Reshaping as_seen = stream.recipe.reshaping;
  as_seen.square_pixels = true;
  const Result<Geometry> plan =
      stream.format ? geometry_of(as_seen, upright_format(*stream.format)) : Geometry();
  const Size size = plan ? plan->output : Size();
  const json::object source = {
      {"resolution", {{"width", size.width}, {"height", size.height}}},
      {"online", stream.live},
      {"desired_fps",
       stream.recipe.fps ? std::lround(1 / period_of(*stream.recipe.fps).count()) : 0},
      {"captured_fps", std::lround(stream.frames_per_second)}};
  const json::object sent = {
      {"queued_fps", std::lround(stream.renditions.front().frames_per_second)},
      {"clients", stream.viewers()},
      {"clients_stat", std::move(clients)}};
  const json::object encoder = {{"type", "mjpegd"}, {"quality", stream.quality}};
  return document({{"ok", true},
                   {"result",
                    {{"instance_id", stream.name},
                     {"encoder", encoder},
                     {"source", source},
                     {"stream", sent}}}});
}

std::string published_json(std::string_view name, std::uint64_t frames) {
  return document({{"name", name}, {"frames", frames}});
}

std::string error_json(std::string_view word, std::string_view message) {
  return document({{"error", word}, {"message", message}});
}

}  // namespace mjpegd
