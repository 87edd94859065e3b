#include "server/http/snapshot.h"

#include <fmt/core.h>

#include "encoder/codecs.h"
#include "server/http/location.h"
#include "server/http/ustreamer.h"
#include "server/http/viewer_query.h"
#include "server/net/wakeup.h"

namespace mjpegd {
namespace {

constexpr std::chrono::seconds kSnapshotTimeout{5};
constexpr std::chrono::seconds kTimeToWake{2};
constexpr std::chrono::seconds kCurrentFor{1};

/// When the frame must have arrived, at the earliest.
Result<std::chrono::system_clock::time_point> earliest_arrival(const Request& request) {
  constexpr std::int64_t kLongestDelay = 1'000'000'000'000;
  const std::string text = query_value(request, "max_delay").value_or("off");
  const auto delay = text == "off" ? kLongestDelay : parse_integer(text, 0, kLongestDelay);
  if (delay) return std::chrono::system_clock::now() - std::chrono::milliseconds(*delay);
  return Error{Error::Code::bad_option,
               fmt::format("max_delay can't be {}: give milliseconds", quote(text))};
}

Response picture_response(const Exchange& exchange, Packet packet, bool live, bool stale) {
  if (exchange.role == Role::link) packet.stamp.meta.reset();
  const auto age = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now() -
                                                            packet.stamp.arrival);
  const std::string age_header =
      live && !stale ? "" : fmt::format("Age: {}\r\n", std::max<std::int64_t>(age.count(), 0));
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

}  // namespace

Answer send_snapshot(const Exchange& exchange, Codec codec) {
  const auto earliest = earliest_arrival(exchange.request);
  if (!earliest) co_return error_response(earliest.error());
  const LocalOrForwarded found = co_await find_or_forward(exchange, Priority::viewer);
  if (!found.stream) co_return found.answer;

  // A producer that has been resting is woken, and gets a moment to send a current frame.
  const StreamStatus before = found.stream->status();
  const auto asked = std::chrono::system_clock::now();
  const bool waking = before.asleep && before.age > kCurrentFor;

  Wakeup wakeup(exchange.connection.executor());
  const Result<Viewer::Request> request =
      viewer_request(exchange.request, codec, {Reader::Kind::snapshot, wakeup.notifier()});
  if (!request) co_return error_response(request.error());
  Result<Viewer> viewer = Viewer::open(found.stream, before.recipe.settings.codec, *request);
  if (!viewer) co_return error_response(viewer.error());

  const Wakeup::Clock::time_point began = Wakeup::Clock::now();
  for (std::optional<Packet> best;;) {
    Result<std::optional<Packet>> taken = viewer->take();
    if (!taken) co_return error_response(taken.error());
    if (*taken && (*taken)->stamp.arrival >= *earliest) best = std::move(*taken);
    const bool stale = best && waking && best->stamp.arrival < asked;
    const Wakeup::Clock::time_point deadline = began + (stale ? kTimeToWake : kSnapshotTimeout);
    const bool over = viewer->ended() || Wakeup::Clock::now() >= deadline;
    if (best && (!stale || over))
      co_return picture_response(exchange, *best, found.stream->status().live, stale);
    if (over) break;
    co_await wakeup.wait(deadline);
  }
  co_return error_response(
      {Error::Code::unavailable, fmt::format("no frame came in {} s: check the stream's producer",
                                             kSnapshotTimeout.count())});
}

}  // namespace mjpegd
