#include "server/sources/player.h"

#include <algorithm>
#include <utility>

#include "server/log/log.h"
#include "server/sources/pacer.h"
#include "server/sources/recorded_stamp.h"
#include "server/stream/period_meter.h"

namespace mjpegd {
namespace {

constexpr std::chrono::milliseconds kRetryStep{500};
constexpr int kMostRetrySteps = 10;
/// A source that fails sooner after it was opened has not recovered.
constexpr std::chrono::seconds kLeastRecovery{5};

}  // namespace

SourcePlayer::SourcePlayer(const Engine& engine, Setup setup, std::unique_ptr<Publisher> publisher)
    : engine_(engine), setup_(std::move(setup)) {
  thread_ = std::async(std::launch::async, [this, publisher = std::move(publisher)]() mutable {
    run(*publisher);
    publisher.reset();
  });
}

SourcePlayer::~SourcePlayer() {
  request_stop();
  thread_.wait();
}

bool SourcePlayer::wait_until(std::chrono::steady_clock::time_point deadline) const {
  return thread_.wait_until(deadline) == std::future_status::ready;
}

void SourcePlayer::run(Publisher& publisher) {
  const StopFlag& stop = *setup_.stop;
  const auto start_by = std::chrono::steady_clock::now() + kLongestWait;
  for (const std::shared_future<void>& awaited : setup_.before) awaited.wait_until(start_by);
  Intake intake(engine_, publisher, [] {});
  for (std::string logged; !stop;) {
    try {
      const Error error = open_and_play(intake, publisher.stream());
      if (stop) return;
      publisher.report(error);
      if (std::exchange(logged, error.message) != error.message || failures_ == 0)
        log::warn("stream {}: {}; retrying", setup_.stream, error.message);
    } catch (const std::bad_alloc&) {
      publisher.report(heap_exhausted());
    }
    failures_ = std::min(failures_ + 1, kMostRetrySteps);
    sleep_until(std::chrono::steady_clock::now() + failures_ * kRetryStep, stop);
  }
}

Error SourcePlayer::open_and_play(Intake& intake, const Stream& stream) {
  const StopFlag& stop = *setup_.stop;
  SourceRequest request = setup_.request;
  request.stream = setup_.stream;
  request.wanted = [&stream] { return stream.wanted(); };
  const OpenedSource opened = setup_.open(request);
  if (!opened) return opened.error();
  FrameSource& source = **opened;
  const auto opened_at = std::chrono::steady_clock::now();
  Pacer pacer;
  PeriodMeter periods;
  const RecordedStamps recorded_stamps(request.location);
  std::optional<Error> damage;
  for (bool played = false; !stop;) {
    Result<std::shared_ptr<Frame>> frame = source.next();
    if (frame && !*frame) {
      // A camera that is polled may give one bad picture, but a file that is all bad must not spin.
      const bool worth_another_pass =
          std::exchange(played, false) || (damage && !source.runs_ahead());
      if (!worth_another_pass || !source.recorded()) break;
      TRY(source.rewind());
      continue;
    }
    const Result<std::optional<FrameStamp>> recorded =
        frame ? recorded_stamps.of(source) : frame.error();
    if (!recorded) frame = recorded.error();
    damage = frame ? std::nullopt : std::optional(frame.error());
    if (frame) {
      FrameStamp& stamp = (*frame)->stamp;
      if (source.runs_ahead()) pacer.wait_for(**frame, stop);
      stamp.arrival = std::chrono::system_clock::now();
      stamp.period =
          periods.measure(stamp.pts || source.runs_ahead() ? stamp.pts : arrival_time(stamp),
                          (*frame)->format.rate);
      // The file's own times have paced it, since the producer's may step back or leap.
      if (*recorded) {
        stamp.pts = (*recorded)->pts;
        stamp.meta = (*recorded)->meta;
      }
    }
    TRY(intake.take(std::move(frame), source.guessed()));
    if (damage) continue;
    intake.wait();
    played = true;
    if (std::chrono::steady_clock::now() - opened_at > kLeastRecovery) failures_ = 0;
  }
  if (damage) return *damage;
  return errors::io("the source has ended");
}

}  // namespace mjpegd
