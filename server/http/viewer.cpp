#include "server/http/viewer.h"

#include "server/log.h"
#include "server/net/wakeup.h"

namespace mjpegd {
namespace {

constexpr std::chrono::seconds kSnapshotTimeout{5};

/// Chromium shows a part only when the next begins. So the last frame before a pause is sent twice.
constexpr std::chrono::milliseconds kRepeatAfter{600};

Task<Result<>> send_parts(Connection& connection, std::shared_ptr<Rendition> rendition) {
  Wakeup wakeup(connection.executor());
  Rendition::Subscription subscription(std::move(rendition), wakeup.notifier());
  const auto gone = std::make_shared<bool>(false);
  connection.on_hangup([gone, notify = wakeup.notifier()] {
    *gone = true;
    notify();
  });

  std::optional<Packet> to_repeat;
  for (bool paused = false; !*gone;) {
    Result<> written = co_await connection.wait_for_backlog();
    if (!written) co_return written;
    std::optional<Packet> part;
    if (const std::optional<Result<Packet>> newest = subscription.take(); newest && *newest) {
      part = to_repeat = **newest;
    } else if (paused) {
      part.swap(to_repeat);
    }
    if (part) {
      const std::string head = part_head(*part);
      written = co_await connection.write(head, part->bytes, kPartEnd);
      if (!written) co_return written;
    }
    if (subscription.ended()) co_return co_await connection.write(kMultipartEnd);
    const auto deadline = to_repeat ? Wakeup::Clock::now() + kRepeatAfter : Wakeup::kNever;
    paused = !co_await wakeup.wait(deadline);
  }
  co_return Result<>();
}

}  // namespace

Task<Response> take_snapshot(Connection& connection, std::shared_ptr<Rendition> rendition) {
  Wakeup wakeup(connection.executor());
  Rendition::Subscription subscription(std::move(rendition), wakeup.notifier());
  const Wakeup::Clock::time_point deadline = Wakeup::Clock::now() + kSnapshotTimeout;
  for (bool in_time = true; in_time; in_time = co_await wakeup.wait(deadline)) {
    if (const std::optional<Result<Packet>> newest = subscription.take()) {
      if (!*newest) co_return error_response(newest->error());
      co_return Response{.content_type = "image/jpeg",
                         .headers = stamp_headers((*newest)->stamp),
                         .packet = **newest};
    }
    if (subscription.ended()) break;
  }
  co_return error_response(
      {Error::Code::unavailable, "the stream has no frame yet: try again later"});
}

Task<> play_video(Connection& connection, const Request& request,
                  std::shared_ptr<Rendition> rendition) {
  // Without the header, nginx holds a frame back.
  const Response response{.content_type = kMultipartType, .headers = "X-Accel-Buffering: no\r\n"};
  const std::string head = response_head(response, std::nullopt, false);
  Result<> written = co_await connection.write(head);
  if (written && request.method != "HEAD") {
    written = co_await send_parts(connection, std::move(rendition));
  }
  if (!written) log::debug(concat("viewer ", connection.peer(), ": ", written.error().message));
}

}  // namespace mjpegd
