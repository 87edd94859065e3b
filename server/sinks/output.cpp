#include "server/sinks/output.h"

#include <fmt/core.h>

#include "server/log/log.h"
#include "server/media/timeline.h"

namespace mjpegd {
namespace {

constexpr std::chrono::milliseconds kLongestWait{100};
constexpr std::chrono::seconds kRetryAfter{2};

}  // namespace

Result<> Output::check(const std::string& url, const Recipe& recipe) {
  const Result<const SinkKind*> kind = find_sink_kind(url);
  return kind ? (*kind)->check(recipe) : kind.error();
}

Output::Output(Hub& hub, std::string stream, std::string url, RecordingLimits limits)
    : hub_(hub),
      url_(std::move(url)),
      limits_(limits),
      status_{std::move(stream), redact(url_)},
      losses_(status_.stream) {
  std::ignore = subscribe();  // The stream's own rendition is always there.
  thread_ = std::async(std::launch::async, [this] { run(); });
}

Output::~Output() {
  stop_ = true;
  thread_.wait();
}

void Output::give_up() {
  stop_ = true;
  const std::scoped_lock lock(mutex_);
  if (!subscription_ || subscription_->cursor().ended()) return;
  log::warn(fmt::format(
      "stream {}: stopping before {} has all its frames: {} that were waiting are lost, and so is "
      "any that is still being encoded",
      status_.stream, status_.url, subscription_->cursor().waiting()));
}

bool Output::wait_until(Clock::time_point deadline) const {
  return thread_.wait_until(deadline) == std::future_status::ready;
}

OutputStatus Output::status() const {
  const std::scoped_lock lock(mutex_);
  OutputStatus status = status_;
  if (subscription_) status.frames_dropped += subscription_->cursor().dropped();
  return status;
}

/// Unlike a viewer, an output belongs to a name: a deleted stream that has one starts afresh.
Result<> Output::subscribe() {
  const auto wake = [this] {
    const std::scoped_lock lock(wake_mutex_);
    woken_ = true;
    wake_.notify_one();
  };
  std::unique_ptr<Subscription> next;
  if (const std::shared_ptr<Stream> stream = hub_.find(status_.stream)) {
    auto subscribed = stream->subscribe({keys_}, {Reader::Kind::output, wake});
    if (!subscribed) return subscribed.error();
    next = std::move(*subscribed);
  }
  const std::scoped_lock lock(mutex_);
  if (subscription_) status_.frames_dropped += subscription_->cursor().dropped();
  subscription_.swap(next);
  logged_drops_ = 0;
  return {};
}

void Output::run() {
  for (bool more = true; more && !stop_;) {
    try {
      more = step();
    } catch (const std::exception&) {
      wait_for_packets();  // The system is out of memory or threads, and a later step may succeed.
    }
  }
  finish();
  sink_.reset();
}

/// False once all is written.
bool Output::step() {
  if (!subscription_) return false;
  std::optional<Message> message = subscription_->take();
  if (const std::uint64_t drops = subscription_->cursor().dropped(); drops > logged_drops_) {
    losses_.add(drops - std::exchange(logged_drops_, drops),
                fmt::format("{} can't keep up: check its speed", status_.url), Clock::now());
  }
  losses_.flush(Clock::now());

  if (message && Clock::now() >= retry_at_) {
    if (!switch_rendition(*message->packet))
      count(write(std::move(*message->packet), message->settings));
  } else if (message) {
    const std::scoped_lock lock(mutex_);
    ++status_.frames_dropped;
  } else if (subscription_->cursor().ended()) {
    if (hub_.closed()) return false;
    keys_.clear();
    std::ignore = subscribe();
  } else {
    open_sink();  // A recorder mends old segments as it opens, which need not wait for a frame.
    if (Clock::now() > finish_at_) finish();
    wait_for_packets();
  }
  return true;
}

void Output::wait_for_packets() {
  std::unique_lock lock(wake_mutex_);
  wake_.wait_for(lock, kLongestWait, [this] { return std::exchange(woken_, false); });
}

Result<> Output::write(Packet packet, const Settings& settings) try {
  packet.stamp.pts = time_of(packet.stamp);
  // A pause that the keys ask for does not end the segment.
  const Ratio slowest = subscription_->recipe().idle_fps.value_or(packet.format.rate);
  const auto period = std::max(
      {period_of(packet.stamp, packet.format), period_of(packet.format.rate), period_of(slowest)});
  const std::chrono::duration<double> pause =
      std::clamp<std::chrono::duration<double>>(3 * period, kLongestPause, std::chrono::hours(24));
  finish_at_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(pause);
  open_sink();
  return sink_->write(packet, settings);
} catch (const std::bad_alloc&) {
  return heap_exhausted();
} catch (const std::system_error& error) {
  return Error{Error::Code::io, fmt::format("can't write {}: {}", status_.url, error.what())};
}

void Output::open_sink() {
  if (!sink_) sink_ = (*find_sink_kind(url_))->open({url_, limits_, stop_});
}

/// Whether the packet is one that the sink can't take. The newest frame then comes again, encoded.
bool Output::switch_rendition(const Packet& packet) {
  if (!packet.passed()) return false;
  open_sink();
  keys_ = sink_->keys_needed_for(packet);
  if (keys_.empty()) return false;
  if (const Result<> switched = subscribe(); !switched) {
    count(switched);
  } else {
    log::info(
        fmt::format("stream {}: {} can't carry these JPEGs as they are, so they are encoded again",
                    status_.stream, status_.url));
  }
  return true;
}

/// Producers come and go, each with its own clock or none. So a timestamp is followed only where it
/// steps forward, and by about as much as the arrivals do.
std::int64_t Output::time_of(const FrameStamp& stamp) {
  if (const std::optional<FrameStamp> last = std::exchange(last_stamp_, stamp)) {
    const std::int64_t waited =
        std::max<std::int64_t>((stamp.arrival - last->arrival) / std::chrono::microseconds(1), 1);
    const std::int64_t step = stamp.pts && last->pts ? *stamp.pts - *last->pts : 0;
    time_ += step > 0 && step < waited + kLongestPause.count() ? step : waited;
  }
  return time_;
}

void Output::finish() {
  if (const Result<> finished = sink_ ? sink_->finish() : Result<>(); !finished)
    log::debug(fmt::format("stream {}: {}", status_.stream, finished.error().message));
}

void Output::count(const Result<>& written) {
  if (!written) {
    finish();
    retry_at_ = Clock::now() + kRetryAfter;
  }
  const std::scoped_lock lock(mutex_);
  ++(written ? status_.frames_written : status_.frames_dropped);
  if (!written && status_.error.empty()) {
    log::warn(fmt::format("stream {}: {}; retrying", status_.stream, written.error().message));
  } else if (written && !status_.error.empty()) {
    log::info(fmt::format("stream {}: writing to {} again", status_.stream, status_.url));
  }
  status_.error = written ? "" : written.error().message;
}

}  // namespace mjpegd
