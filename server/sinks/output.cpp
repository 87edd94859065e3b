#include "server/sinks/output.h"

#include <fmt/core.h>

#include "server/log/log.h"
#include "server/media/timeline.h"

namespace mjpegd {
namespace {

constexpr std::chrono::milliseconds kLongestWait{100};
constexpr std::chrono::seconds kRetryAfter{2};
/// An output that is retired waits so long for frames that were on their way.
constexpr std::chrono::milliseconds kTimeToEncode{500};
/// With no frame for so long, even the slowest recording completes its file.
constexpr std::chrono::hours kLongestOpen{24};

}  // namespace

Result<> Output::check(const OutputTarget& target, const Recipe& streams) {
  const Result<const SinkKind*> kind = find_sink_kind(target.url.in_full());
  if (!kind) return kind.error();
  if (target.playback_rate && *kind != &kRecorder)
    return Error{Error::Code::bad_option,
                 "playback_rate is for a .mkv, .mov or .avi file: leave it out"};
  const Recipe recipe = with_change(streams, target.keys);
  const Result<> sound = check_settings(recipe.settings);
  return sound ? (*kind)->check(recipe) : sound;
}

Output::Output(Hub& hub, Setup setup, std::vector<std::shared_future<void>> before)
    : hub_(hub),
      setup_(std::move(setup)),
      status_{setup_.stream, setup_.target.url.shown(), setup_.target.keys},
      losses_(status_.stream) {
  if (const auto& rate = setup_.target.playback_rate)
    status_.keys.push_back(
        {"playback_rate", find_option("playback_rate")->show({.playback_rate = rate})});
  std::ignore = subscribe();  // Its keys have been checked, and outputs are not held to any limit.
  thread_ = std::async(std::launch::async, [this, before = std::move(before)] { run(before); });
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
    Fields keys = setup_.target.keys;
    keys.insert(keys.end(), needed_keys_.begin(), needed_keys_.end());
    auto subscribed = stream->subscribe({keys}, {Reader::Kind::output, wake});
    if (!subscribed) return subscribed.error();
    next = std::move(*subscribed);
  }
  const std::scoped_lock lock(mutex_);
  if (subscription_) status_.frames_dropped += subscription_->cursor().dropped();
  subscription_.swap(next);
  logged_drops_ = 0;
  return {};
}

void Output::run(const std::vector<std::shared_future<void>>& before) {
  for (const std::shared_future<void>& ending : before) {
    while (!stop_ && ending.wait_for(kLongestWait) != std::future_status::ready) {
    }
  }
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

  if (message && message->packet->stamp.arrival > retired_at_.load()) return false;
  if (message && Clock::now() >= retry_at_) {
    if (!switch_rendition(*message->packet))
      count(write(std::move(*message->packet), message->settings));
  } else if (message) {
    const std::scoped_lock lock(mutex_);
    ++status_.frames_dropped;
  } else if (WallClock::now() - kTimeToEncode > retired_at_.load()) {
    return false;
  } else if (subscription_->cursor().ended()) {
    if (hub_.closed()) return false;
    needed_keys_.clear();
    std::ignore = subscribe();
  } else {
    open_sink();  // A recorder mends old segments as it opens, which need not wait for a frame.
    if (Clock::now() > finish_at_) finish();
    if (const std::string error = subscription_->error(); !error.empty()) set_error(error);
    wait_for_packets();
  }
  return true;
}

void Output::wait_for_packets() {
  std::unique_lock lock(wake_mutex_);
  wake_.wait_for(lock, kLongestWait, [this] { return std::exchange(woken_, false); });
}

Result<> Output::write(Packet packet, const Settings& settings) try {
  retime(packet);
  open_sink();
  return sink_->write(packet, settings);
} catch (const std::bad_alloc&) {
  return heap_exhausted();
} catch (const std::system_error& error) {
  return Error{Error::Code::io, fmt::format("can't write {}: {}", status_.url, error.what())};
}

void Output::open_sink() {
  if (!sink_)
    sink_ = (*find_sink_kind(setup_.target.url.in_full()))
                ->open({setup_.target.url.in_full(), setup_.limits,
                        setup_.target.playback_rate.has_value(), stop_});
}

/// Whether the packet is one that the sink can't take. The newest frame then comes again, encoded.
bool Output::switch_rendition(const Packet& packet) {
  if (!packet.passed()) return false;
  open_sink();
  needed_keys_ = sink_->keys_needed_for(packet);
  if (needed_keys_.empty()) return false;
  if (const Result<> switched = subscribe(); !switched) {
    count(switched);
  } else {
    log::info(
        fmt::format("stream {}: {} can't carry these JPEGs as they are, so they are encoded again",
                    status_.stream, status_.url));
  }
  return true;
}

/// Gives the packet its time in the output, and says when to finish if no other follows.
void Output::retime(Packet& packet) {
  if (const std::optional<Ratio>& rate = setup_.target.playback_rate) {
    packet.format.rate = *rate;
    packet.format.rate_guessed = false;
    packet.stamp.pts =
        std::llround(1e6 * period_of(*rate).count() * static_cast<double>(lapse_frames_++));
    finish_at_ = Clock::now() + kLongestOpen;
    return;
  }
  packet.stamp.pts = time_of(packet.stamp);
  // A pause that the keys ask for does not end the segment.
  const Ratio slowest = subscription_->recipe().idle_fps.value_or(packet.format.rate);
  const auto period = std::max(
      {period_of(packet.stamp, packet.format), period_of(packet.format.rate), period_of(slowest)});
  const auto pause =
      std::clamp<std::chrono::duration<double>>(3 * period, kLongestPause, kLongestOpen);
  finish_at_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(pause);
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
  set_error(written ? "" : written.error().message);
  const std::scoped_lock lock(mutex_);
  ++(written ? status_.frames_written : status_.frames_dropped);
}

void Output::set_error(const std::string& error) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(status_.error, error).empty() == error.empty()) return;
  if (error.empty()) {
    const std::string message = fmt::format("writing to {} again", status_.url);
    log::info(fmt::format("stream {}: {}", status_.stream, message));
    hub_.events().add({Event::kOutputRecovered, status_.stream, message});
  } else {
    log::warn(fmt::format("stream {}: {}; retrying", status_.stream, error));
    hub_.events().add({Event::kOutputFailed, status_.stream,
                       fmt::format("{} is not being written: {}", status_.url, error)});
  }
}

}  // namespace mjpegd
