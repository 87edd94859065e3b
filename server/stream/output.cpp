#include "server/stream/output.h"

#include <fmt/core.h>

#include "server/log/log.h"
#include "server/media/container_writer.h"
#include "server/media/rtp.h"
#include "server/media/timeline.h"

namespace mjpegd {
namespace {

constexpr std::chrono::milliseconds kLookAround{100};
constexpr std::chrono::seconds kRetryAfter{2};

}  // namespace

Result<> Output::check(const std::string& url, const Recipe& recipe) {
  const FrameFormat known = {.width = recipe.reshaping.width, .height = recipe.reshaping.height};
  return is_push_url(url) ? check_fit_for_rtp(recipe.settings, known) : check_recording_path(url);
}

Output::Output(Hub& hub, std::string stream, std::string url, RecordingLimits limits)
    : hub_(hub), url_(std::move(url)), limits_(limits), status_{std::move(stream), redact(url_)} {
  subscribe();
  thread_ = std::async(std::launch::async, [this] { run(); });
}

Output::~Output() {
  request_stop();
  thread_.wait();
}

bool Output::wait_until(Clock::time_point deadline) const {
  return thread_.wait_until(deadline) == std::future_status::ready;
}

OutputStatus Output::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

void Output::subscribe() {
  subscription_.reset();
  if (const std::shared_ptr<Stream> stream = hub_.find(status_.stream)) {
    subscription_ =
        std::move(*stream->subscribe({}, {.output = std::bind_front(&Output::enqueue, this)}));
  }
}

void Output::enqueue(const Packet& packet, const Settings& settings) {
  const std::scoped_lock lock(mutex_);
  while (!queue_.empty() && (queue_.size() >= kMaxQueuedFrames ||
                             queued_bytes_ + packet.bytes.size() > kMaxQueuedBytes)) {
    pop_oldest();
    ++status_.frames_dropped;
  }
  queue_.push_back({packet, settings});
  queued_bytes_ += packet.bytes.size();
  queued_.notify_one();
}

std::optional<Output::Item> Output::dequeue() {
  std::unique_lock lock(mutex_);
  if (!queued_.wait_for(lock, kLookAround, [this] { return !queue_.empty(); })) return {};
  return pop_oldest();
}

Output::Item Output::pop_oldest() {
  Item item = std::move(queue_.front());
  queue_.pop_front();
  queued_bytes_ -= item.packet.bytes.size();
  return item;
}

void Output::run() {
  while (!stop_ && subscription_) {
    subscription_->take();
    const bool ended = subscription_->ended();
    if (std::optional<Item> item = dequeue()) {
      if (Clock::now() >= retry_at_) {
        note(write(std::move(*item)));
      } else {
        const std::scoped_lock lock(mutex_);
        ++status_.frames_dropped;
      }
    } else if (ended && hub_.closed()) {
      break;
    } else if (ended) {
      subscribe();  // It was deleted, and has started afresh.
    } else if (Clock::now() > finish_at_) {
      finish();
    }
  }
  subscription_.reset();
  finish();
}

Result<> Output::write(Item item) {
  Packet& packet = item.packet;
  if (is_push_url(url_)) {
    if (Result<> fit = check_fit_for_rtp(item.settings, packet.format); !fit) return fit;
    const Sampling sampling = resolve_sampling(item.settings.sampling, *packet.format.pixels);
    packet.format.pixels = find_pixel_format(sampling == Sampling::yuv420 ? "i420" : "i422");
    if (std::exchange(pushed_format_, packet.format) != packet.format) finish();
  }
  if (!writer_)
    writer_ = is_push_url(url_) ? make_push_writer(url_, stop_) : make_recorder(url_, limits_);
  packet.stamp.pts = time_of(packet.stamp);
  const std::chrono::duration<double> pause = std::clamp<std::chrono::duration<double>>(
      3 * period_of(packet.format.rate), kLongestPause, std::chrono::hours(24));
  finish_at_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(pause);
  return writer_->write(packet);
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
  if (!writer_) return;
  const Result<> finished = std::exchange(writer_, nullptr)->finish();
  if (!finished) log::debug(fmt::format("stream {}: {}", status_.stream, finished.error().message));
}

void Output::note(const Result<>& outcome) {
  if (!outcome) {
    finish();
    retry_at_ = Clock::now() + kRetryAfter;
  }
  const std::scoped_lock lock(mutex_);
  ++(outcome ? status_.frames_written : status_.frames_dropped);
  if (!outcome && status_.error.empty()) {
    log::warn(fmt::format("stream {}: {}; retrying", status_.stream, outcome.error().message));
  } else if (outcome && !status_.error.empty()) {
    log::info(fmt::format("stream {}: writing to {} again", status_.stream, status_.url));
  }
  status_.error = outcome ? "" : outcome.error().message;
}

}  // namespace mjpegd
