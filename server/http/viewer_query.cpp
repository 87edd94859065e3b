#include "server/http/viewer_query.h"

#include "encoder/codecs.h"
#include "engine/keys/values.h"
#include "proto/moment.h"
#include "server/http/access.h"
#include "server/log/errors.h"
#include "server/stream/ladder.h"
#include "server/stream/viewer_keys.h"

namespace mjpegd {

std::optional<std::string> query_value(const Request& request, std::string_view key) {
  std::optional<std::string> value;
  for (const Field& field : request.target.query) {
    if (with_underscores(field.key) == key) value = lower(field.value);
  }
  return value;
}

Result<std::optional<WallTime>> time_in_query(const Request& request, std::string_view key) {
  const std::optional<std::string> text = query_value(request, key);
  if (!text) return std::optional<WallTime>();
  return std::optional(TRY(parse_moment(key, *text, std::chrono::system_clock::now())));
}

Result<RecipePatch> output_keys_in(const Request& request) {
  Fields keys = request.target.query;
  std::erase_if(keys, [](const Field& field) {
    const Option* option = find_option(field.key);
    return option == nullptr || option->side != Option::Side::output;
  });
  return parse_viewer_keys(keys);
}

Result<Viewer::Request> viewer_request(const Exchange& exchange, const std::string& stream,
                                       std::optional<Codec> codec, Reader reader) {
  const Request& request = exchange.request;
  const RecipePatch keys = TRY(output_keys_in(request));
  if (const Codec* named = keys.find(&Settings::codec);
      named != nullptr && codec && *named != *codec) {
    return errors::bad_option(
        "this URL gives {}: use stream.mjpg or snapshot.jpg for jpeg, and stream.j2k or "
        "snapshot.jp2 for j2k",
        codec_info(*codec).name);
  }
  const Options own = TRY(read_options_of(Option::Side::viewer, request.target.query));
  if (own.adapt && codec != Codec::jpeg)
    return errors::bad_option("adapt is for JPEG: use stream.mjpg, or leave it out");

  Stream::Choice choice = {keys};
  const Clearance clearance = clearance_of(exchange, stream);
  reader.by_link = clearance == Clearance::link;
  if (reader.kind == Reader::Kind::node) {
    reader.by_link = query_value(request, "for_links") == "on";
    reader.watches_movement = query_value(request, "movement") == "on";
    choice.approved = query_value(request, "approved") == "on";
    choice.rung = static_cast<int>(
        parse_integer(query_value(request, "rung").value_or(""), 0, Ladder::kRungs - 1)
            .value_or(0));
  }
  const auto needs_relay = [&cluster = exchange.service.cluster] { cluster.update_relays(); };
  return Viewer::Request{choice, codec, std::move(reader), own.adapt, clearance, needs_relay};
}

}  // namespace mjpegd
