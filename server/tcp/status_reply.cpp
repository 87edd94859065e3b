#include "server/tcp/status_reply.h"

#include <utility>

#include "proto/reply.h"

namespace mjpegd {

std::function<void()> StatusReply::on_demand() {
  return tells_demand_ ? duplex_.writer().notifier() : nullptr;
}

Task<Result<std::uint64_t>> StatusReply::run(std::string opening, FrameInput& input,
                                             const Engine& engine, Publisher& publisher) {
  Result<> going = co_await connection_.write(opening);
  if (going)
    going = co_await duplex_.run(receive(input, engine, publisher), tell_demand(publisher));
  if (!going) co_return going.error();
  co_return frames_;
}

Task<Result<>> StatusReply::receive(FrameInput& input, const Engine& engine, Publisher& publisher) {
  const Result<std::uint64_t> frames = co_await publish_frames(input, engine, publisher);
  if (!frames) co_return frames.error();
  frames_ = *frames;
  co_return Result<>();
}

Task<Result<>> StatusReply::tell_demand(const Publisher& publisher) {
  for (std::optional<bool> told; !duplex_.read_outcome();) {
    const bool wanted = !publisher.tenancy().in_standby;
    if (!tells_demand_ || std::exchange(told, wanted) == wanted) {
      co_await duplex_.writer().wait();
      continue;
    }
    connection_.allow_pause(!wanted);
    const std::string line = demand_line(wanted);
    CO_TRY(co_await connection_.write(line));
  }
  co_return *duplex_.read_outcome();
}

}  // namespace mjpegd
