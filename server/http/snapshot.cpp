#include "encoder/codecs.h"
#include "server/http/access.h"
#include "server/http/handlers.h"
#include "server/http/location.h"
#include "server/http/lone_card.h"
#include "server/http/ustreamer.h"
#include "server/http/viewer_query.h"
#include "server/log/errors.h"
#include "server/net/wakeup.h"

namespace mjpegd {
namespace {

constexpr std::chrono::seconds kSnapshotTimeout{5};
constexpr std::chrono::seconds kTimeToWake{2};
constexpr std::chrono::seconds kCurrentFor{1};
/// After the signal is lost, a picture that is older must not pass for what the camera sees.
constexpr std::chrono::seconds kOldestUnasked{10};

/// When the frame must have arrived, at the earliest, if the request says so.
Result<std::optional<std::chrono::system_clock::time_point>> earliest_arrival(
    const Request& request) {
  constexpr std::int64_t kLongestDelay = 1'000'000'000'000;
  const std::string text = query_value(request, "max_delay").value_or("off");
  if (text == "off") return {std::nullopt};
  if (const auto delay = parse_integer(text, 0, kLongestDelay))
    return {std::chrono::system_clock::now() - std::chrono::milliseconds(*delay)};
  return errors::bad_option("max_delay can't be {}: give milliseconds", quote(text));
}

Response picture_response(const Exchange& exchange, const Packet& packet, bool live, bool stale) {
  const auto age = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now() -
                                                            packet.stamp.arrival);
  const std::string age_header =
      (live && !stale) || packet.stamp.no_signal
          ? ""
          : fmt::format("Age: {}\r\n", std::max<std::int64_t>(age.count(), 0));
  const bool as_ustreamer =
      !exchange.name || ustreamer::asks_for(exchange.request, "extra_headers");
  const CodecInfo& codec = codec_info(packet.codec);
  return {.content_type = codec.file_type,
          .headers = stamp_headers(packet.stamp) + age_header +
                     (as_ustreamer ? ustreamer::snapshot_headers(packet, live) : ""),
          .text = codec.file_header(packet),
          .packet = packet,
          .for_viewer = true};
}

bool is_outdated(const StreamStatus& stream) {
  return !stream.live && !stream.still && stream.age > kOldestUnasked;
}

/// The clients of ustreamer's and mjpg-streamer's URLs expect a picture at once, whatever happens.
Answer no_picture(const Exchange& exchange, std::string stream, Response refusal) {
  if (exchange.name) co_return refusal;
  const std::optional<Packet> card =
      co_await make_lone_card(exchange, std::move(stream), CardFeed::kUsualText);
  co_return card ? picture_response(exchange, *card, /*live=*/false, /*stale=*/false) : refusal;
}

Response unavailable(std::string message) {
  return error_response(errors::unavailable(std::move(message)));
}

Answer send_local_snapshot(const Exchange& exchange, std::shared_ptr<Stream> stream, Codec codec,
                           std::optional<std::chrono::system_clock::time_point> earliest) {
  const std::string& name = stream->name();
  const StreamStatus before = stream->status();
  const auto asked = std::chrono::system_clock::now();
  Wakeup wakeup(exchange.connection.executor());
  const Result<Viewer::Request> request =
      viewer_request(exchange, name, codec, {Reader::Kind::snapshot, wakeup.notifier()});
  if (!request) co_return error_response(request.error());

  const bool outdated =
      is_outdated(before) &&
      !read_options_of(Option::Side::viewer, exchange.request.target.query)->stale;
  if (outdated && !earliest) {
    const Response refusal = unavailable(fmt::format(
        "the stream has had no signal for {} s: check its producer, or add stale=on for its last "
        "picture",
        before.age.value_or(std::chrono::milliseconds()) / std::chrono::seconds(1)));
    co_return co_await no_picture(exchange, name, refusal);
  }
  if (outdated) earliest = std::max(earliest, std::optional(asked - kOldestUnasked));

  Result<Viewer> viewer = Viewer::open(stream, before.recipe.settings.codec, *request);
  if (!viewer) co_return error_response(viewer.error());

  // A producer in standby is woken, and gets a moment to send a current frame.
  const bool on_call = before.standby || before.waking;
  const bool waking = on_call && before.age > kCurrentFor;
  const bool card_at_once = !exchange.name && !before.age && !earliest;
  const std::chrono::seconds patience = !card_at_once ? kSnapshotTimeout
                                        : on_call     ? kTimeToWake
                                                      : std::chrono::seconds(0);
  const Wakeup::Clock::time_point began = Wakeup::Clock::now();
  for (std::optional<Packet> best;;) {
    if (const Result<> allowed = exchange.check(Right::pictures, name); !allowed)
      co_return refuse_access(exchange, allowed.error());
    Result<std::optional<Packet>> taken = viewer->take();
    if (!taken) co_return error_response(taken.error());
    if (*taken && (*taken)->stamp.arrival >= earliest) best = std::move(*taken);
    const bool stale = best && waking && best->stamp.arrival < asked;
    const Wakeup::Clock::time_point deadline = began + (stale ? kTimeToWake : patience);
    const bool over = viewer->ended() || Wakeup::Clock::now() >= deadline;
    if (best && (!stale || over))
      co_return picture_response(exchange, *best, stream->status().live, stale);
    if (over) break;
    co_await wakeup.wait(deadline);
  }
  const Response refusal = unavailable(
      fmt::format("no frame came in {} s: check the stream's producer", patience.count()));
  co_return co_await no_picture(exchange, name, refusal);
}

}  // namespace

Answer get_snapshot(const Exchange& exchange, Codec codec) {
  if (query_value(exchange.request, "at"))
    co_return co_await get_recorded_snapshot(exchange, codec);
  const auto earliest = earliest_arrival(exchange.request);
  if (!earliest) co_return error_response(earliest.error());
  const LocalOrForwarded found = co_await find_or_forward(exchange, Priority::viewer);
  if (found.stream)
    co_return co_await send_local_snapshot(exchange, found.stream, codec, *earliest);

  // Its node may be down, or it may be configured and still wait for its first publisher.
  const std::string name = stream_name(exchange);
  const bool expected = found.answer.status == 404 && !exchange.name &&
                        exchange.service.cluster.configured_names().contains(name);
  const bool has_no_signal = expected || found.owner_is_down;
  if (!has_no_signal || !exchange.may(Right::pictures, name)) co_return found.answer;
  co_return co_await no_picture(exchange, name, found.answer);
}

}  // namespace mjpegd
