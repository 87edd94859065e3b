#include "server/http/viewer_query.h"

#include <fmt/core.h>

#include "encoder/codecs.h"
#include "engine/keys/values.h"
#include "server/http/access.h"
#include "server/stream/ladder.h"

namespace mjpegd {

std::optional<std::string> query_value(const Request& request, std::string_view key) {
  std::optional<std::string> value;
  for (const Field& field : request.target.query) {
    if (with_underscores(field.key) == key) value = lower(field.value);
  }
  return value;
}

Fields output_keys_in(const Request& request) {
  Fields keys = request.target.query;
  std::erase_if(keys, [](const Field& field) {
    const Option* option = find_option(field.key);
    return option == nullptr || option->side != Option::Side::output;
  });
  return keys;
}

Result<Viewer::Request> viewer_request(const Exchange& exchange, const std::string& stream,
                                       std::optional<Codec> codec, Reader reader) {
  const Request& request = exchange.request;
  if (const std::optional<std::string> named = query_value(request, "codec"); named && codec) {
    const Result<Options> asked = apply_options({}, {{"codec", *named}});
    if (!asked) return asked.error();
    if (asked->output.settings.codec != *codec) {
      return Error{Error::Code::bad_option,
                   fmt::format("this URL gives {}: use stream.mjpg or snapshot.jpg for jpeg, and "
                               "stream.j2k or snapshot.jp2 for j2k",
                               codec_info(*codec).name)};
    }
  }
  const Result<Options> own = read_viewer_options(request.target.query);
  if (!own) return own.error();
  if (own->adapt && codec != Codec::jpeg)
    return Error{Error::Code::bad_option, "adapt is for JPEG: use stream.mjpg, or leave it out"};

  Stream::Choice choice = {output_keys_in(request)};
  const Clearance clearance = clearance_of(exchange, stream);
  reader.by_link = clearance == Clearance::link;
  if (reader.kind == Reader::Kind::node) {
    reader.by_link = query_value(request, "for_links") == "on";
    choice.approved = query_value(request, "approved") == "on";
    choice.rung = static_cast<int>(
        parse_integer(query_value(request, "rung").value_or(""), 0, Ladder::kRungs - 1)
            .value_or(0));
  }
  return Viewer::Request{
      std::move(choice), codec,
      std::move(reader), own->adapt,
      clearance,         [&cluster = exchange.service.cluster] { cluster.update_relays(); }};
}

}  // namespace mjpegd
