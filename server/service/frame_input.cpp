#include "server/service/frame_input.h"

#include <boost/asio/this_coro.hpp>

#include "server/log/errors.h"
#include "server/net/metadata.h"

namespace mjpegd {

Task<Result<std::shared_ptr<Frame>>> FrameInput::next() {
  using Clock = std::chrono::steady_clock;
  constexpr Clock::time_point kNoDeadline = Clock::time_point::max();
  for (Clock::time_point deadline = kNoDeadline;;) {
    Result<std::shared_ptr<Frame>> frame = reader_.next();
    if (frame && *frame) {
      if (live_ && (*frame)->format.rate_guessed) measure_period(**frame);
      co_return with_metadata(std::move(*frame));
    }
    if (!frame || reader_.ended()) co_return frame;
    deadline =
        reader_.incomplete() ? std::min(deadline, Clock::now() + time_for_a_frame_) : kNoDeadline;
    const ReadSpace space = reader_.space();
    const Result<std::size_t> count = co_await source_->read(space, deadline);
    if (Clock::now() >= deadline) {
      co_return errors::io(
          "a frame took over {} s to arrive: send it faster, or raise --idle-timeout",
          time_for_a_frame_.count());
    }
    if (!count) co_return count.error();
    reader_.commit(*count);
  }
}

Result<std::shared_ptr<Frame>> FrameInput::with_metadata(std::shared_ptr<Frame> frame) const {
  if (const std::optional<std::string>& json = reader_.meta() ? reader_.meta() : meta_) {
    std::shared_ptr<const std::string> meta = TRY(import_metadata(*json));
    frame->stamp.meta = std::move(meta);
  }
  return frame;
}

void FrameInput::measure_period(Frame& frame) {
  constexpr std::chrono::microseconds kLongPause = std::chrono::seconds(10);
  const std::int64_t time = frame.stamp.pts.value_or(arrival_time(frame.stamp));
  const bool paused = time - last_time_.value_or(time) > kLongPause.count();
  // A producer may be in standby for hours, so long pauses are its rate only if they follow one
  // another.
  if (paused && !paused_) periods_ = {};
  paused_ = paused;
  last_time_ = time;
  frame.stamp.period = periods_.measure(time, frame.format.rate);
}

void end_with_right_to_publish(Connection& connection, const Service& service, const Caller& caller,
                               const std::string& stream) {
  connection.keep_checking([&tokens = service.tokens, caller, stream] {
    return tokens.check(Right::publish, caller, stream);
  });
}

Task<Result<>> receive_frames(FrameInput& input, Intake& intake, Wakeup& room,
                              std::function<bool()> goes_on) {
  Result<> damage;
  while (goes_on()) {
    if (intake.full()) {
      co_await room.wait();
      continue;
    }
    Result<std::shared_ptr<Frame>> frame = co_await input.next();
    const bool ended = frame && !*frame;
    if (!frame) damage = frame.error();
    CO_TRY(intake.take(std::move(frame), input.reader().guessed()));
    if (ended) break;
  }
  co_return intake.frames() == 0 ? damage : Result<>();
}

Task<Result<std::uint64_t>> publish_frames(FrameInput& input, const Engine& engine,
                                           Publisher& publisher) {
  Wakeup progress(co_await asio::this_coro::executor);
  Intake intake(engine, publisher, progress.notifier());
  std::function<bool()> always = [] { return true; };
  const Result<> received = co_await receive_frames(input, intake, progress, std::move(always));
  while (intake.preparing()) co_await progress.wait();
  if (received) co_return intake.frames();
  publisher.report(received.error());
  co_return received.error();
}

}  // namespace mjpegd
