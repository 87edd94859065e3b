#include "server/stream/feeder.h"

#include <fmt/core.h>
#include <algorithm>
#include <utility>

#include "server/log/log.h"
#include "server/media/pacer.h"

namespace mjpegd {
namespace {

constexpr std::chrono::milliseconds kRetryStep{500};
constexpr int kMostRetrySteps = 10;

}  // namespace

Feeder::Feeder(std::string name, Open open, std::unique_ptr<Stream::Publisher> publisher,
               std::shared_ptr<StopFlag> stop)
    : name_(std::move(name)), stop_(std::move(stop)) {
  thread_ = std::async(std::launch::async,
                       [this, open = std::move(open), publisher = std::move(publisher)]() mutable {
                         run(open, *publisher);
                         publisher.reset();
                       });
}

Feeder::~Feeder() {
  request_stop();
  thread_.wait();
}

bool Feeder::wait_until(std::chrono::steady_clock::time_point deadline) const {
  return thread_.wait_until(deadline) == std::future_status::ready;
}

void Feeder::run(const Open& open, Stream::Publisher& publisher) {
  for (std::string logged; !*stop_;) {
    const Result<std::unique_ptr<FrameSource>> source = open(*stop_);
    const Error error = source ? play(**source, publisher) : source.error();
    if (*stop_) return;
    publisher.report(error);
    if (std::exchange(logged, error.message) != error.message || failures_ == 0)
      log::warn(fmt::format("stream {}: {}; retrying", name_, error.message));
    failures_ = std::min(failures_ + 1, kMostRetrySteps);
    sleep_until(std::chrono::steady_clock::now() + failures_ * kRetryStep, *stop_);
  }
}

Error Feeder::play(FrameSource& source, Stream::Publisher& publisher) {
  Pacer pacer;
  for (bool played = false; !*stop_;) {
    const Result<std::shared_ptr<Frame>> frame = source.next();
    if (!frame) return frame.error();
    if (!*frame) {
      if (!std::exchange(played, false) || !source.recorded()) break;
      if (const Result<> rewound = source.rewind(); !rewound) return rewound.error();
      continue;
    }
    if (source.runs_ahead()) pacer.wait_for(**frame, *stop_);
    (*frame)->stamp.arrival = std::chrono::system_clock::now();
    if (const Result<> sent = publisher.publish(*frame, source.guessed()); !sent)
      return sent.error();
    played = true;
    failures_ = 0;
  }
  return {Error::Code::io, "the source has ended"};
}

}  // namespace mjpegd
