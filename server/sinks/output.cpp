#include "server/sinks/output.h"

#include <filesystem>

#include "engine/timeline.h"
#include "server/files/packet_writer.h"
#include "server/log/log.h"
#include "server/recordings/recording_folder.h"

namespace mjpegd {
namespace {

/// How often it looks again during a reload, or after an exception.
constexpr std::chrono::milliseconds kPollEvery{100};
/// An output with no frames looks at its folder at least this often.
constexpr std::chrono::seconds kRarestTend{10};
constexpr std::chrono::seconds kRetryAfter{2};
/// An output that is retired waits this long for frames that were on their way.
constexpr std::chrono::milliseconds kTimeToEncode = OccasionGate::kTimeToEncode;
/// With no frame for this long, even the slowest recording completes its file.
constexpr std::chrono::hours kLongestOpen{24};
/// It is longer than a push's own limit on a wait, whose error says more.
constexpr std::chrono::seconds kBlockedAfter{7};

using Fault = OutputHealth::Fault;

bool writes_files(const Output::Setup& setup) {
  const Result<const SinkKind*> kind = find_sink_kind(setup.target.url.in_full());
  return kind && (*kind)->writes_files;
}

OccasionGate::Duration on_the_wall(std::chrono::duration<double> seconds) {
  return std::chrono::round<OccasionGate::Duration>(seconds);
}

/// Makes a path absolute without looking at the disk, which may hang.
std::filesystem::path plain_path(const std::string& path) {
  std::error_code ignored;
  return (std::filesystem::current_path(ignored) / path).lexically_normal();
}

/// An output that goes on for another keeps its table, so that replays go on through a reload.
std::shared_ptr<Recording> recording_for(const Output::Setup& setup,
                                         const std::vector<Output*>& before) {
  if (!writes_files(setup)) return nullptr;
  for (const Output* earlier : before) {
    if (earlier->setup().target.url == setup.target.url) return earlier->recording();
  }
  return std::make_shared<Recording>(setup.target.url.in_full());
}

}  // namespace

bool Output::Setup::shares_place(const Setup& other) const {
  return target.url == other.target.url ||
         (writes_files(*this) &&
          plain_path(target.url.in_full()) == plain_path(other.target.url.in_full()));
}

bool Output::Setup::shares_recording(const Setup& other) const {
  return stream == other.stream && writes_files(*this) && shares_place(other);
}

Result<> Output::check(const OutputTarget& target, const Recipe& streams) {
  const SinkKind* kind = TRY(find_sink_kind(target.url.in_full()));
  if (target.playback_rate && kind != &kRecorder)
    return errors::bad_option("playback_rate is for a .mkv, .mov or .avi file: leave it out");
  if (target.has_occasions() && !kind->writes_files)
    return errors::bad_option("when is for an output that writes files: leave it out");
  if (!target.has_occasions() && target.occasions != Occasions())
    return errors::bad_option(
        "before and after are for clips: add when=motion or when=trigger, or leave them out");
  const Recipe recipe = target.keys.over(streams);
  const Result<> sound = check_settings(recipe.settings);
  return sound ? kind->check(recipe) : sound;
}

Result<> Output::check_writable(const Setup& setup) {
  return writes_files(setup) ? RecordingFolder(setup.target.url.in_full()).check_writable()
                             : Result<>();
}

Result<> Output::check_unlocked(const Setup& setup) {
  return writes_files(setup) ? RecordingFolder(setup.target.url.in_full()).check_unlocked()
                             : Result<>();
}

Output::Output(Hub& hub, Setup setup, const std::vector<Output*>& before)
    : hub_(hub),
      setup_(std::move(setup)),
      recording_(recording_for(setup_, before)),
      status_{setup_.stream, setup_.target.url.shown(), setup_.target.shown_keys()},
      health_(status_.stream, status_.url, hub.events()),
      syncer_([this](const Result<>& synced) { health_.report(Fault::sync, synced); }),
      losses_(status_.stream) {
  const Occasions& occasions = setup_.target.occasions;
  if (setup_.target.has_occasions()) {
    occasions_.emplace(on_the_wall(std::chrono::duration<double>(occasions.before)),
                       hub.engine().limits.memory);
  }
  std::ignore = subscribe();  // Its keys have been checked, and outputs are not held to any limit.
  std::vector<Predecessor> predecessors;
  for (Output* earlier : before) {
    if (!setup_.shares_place(earlier->setup_)) continue;
    earlier->retire();
    if (occasions_ && earlier->occasions_ && setup_.shares_recording(earlier->setup_) &&
        occasions.when == earlier->setup_.target.occasions.when)
      occasions_->take_over(*earlier->occasions_, WallClock::now());
    predecessors.push_back({earlier->handover_, setup_.shares_recording(earlier->setup_)});
  }
  thread_ = std::async(std::launch::async, [this, predecessors] { run(predecessors); });
}

Output::~Output() {
  stop_ = true;
  wake();
  thread_.wait();
}

void Output::retire(const std::vector<Setup>& next) {
  if (std::ranges::none_of(next, [this](const Setup& one) { return one.shares_recording(setup_); }))
    retired_at_ = std::min(retired_at_.load(), WallClock::now());
  wake();
}

bool Output::trigger(const Trigger& trigger) {
  if (!occasions_ || setup_.target.occasions.when != Occasions::When::trigger) return false;
  const WallClock::time_point now = WallClock::now();
  trigger.length.count() > 0
      ? occasions_->open(now, now + on_the_wall(trigger.length), trigger.label)
      : occasions_->close(now);
  wake();
  return true;
}

void Output::limit_held_bytes(std::size_t bytes) {
  if (occasions_) occasions_->limit_bytes(bytes);
}

void Output::watch(Clock::time_point now) {
  const Clock::time_point since = std::min(last_step_.load(), syncer_.busy_since());
  if (since > now - kBlockedAfter) return health_.report(Fault::blocked, {});
  const std::string_view device = writes_files(setup_) ? "disk" : "receiver";
  health_.report(Fault::blocked,
                 errors::io("can't write {0}: the {1} does not answer; a write has been blocked "
                            "for over {2} s, so check the {1} and its connection",
                            status_.url, device, kBlockedAfter.count()),
                 WallClock::now() - std::chrono::duration_cast<WallClock::duration>(now - since));
}

void Output::give_up() {
  stop_ = true;
  wake();
  const std::scoped_lock lock(mutex_);
  if (!subscription_ || subscription_->cursor().ended()) return;
  log::warn(
      "stream {}: stopping before {} has all its frames: {} that were waiting are lost, and so is "
      "any that is still being encoded",
      status_.stream, status_.url, subscription_->cursor().waiting());
}

bool Output::wait_until(Clock::time_point deadline) const {
  return thread_.wait_until(deadline) == std::future_status::ready;
}

OutputStatus Output::status() const {
  const std::scoped_lock lock(mutex_);
  OutputStatus status = status_;
  if (subscription_) status.frames_dropped += subscription_->cursor().dropped();
  if (occasions_) {
    const OccasionGate::Status gate = occasions_->status();
    status.waiting = gate.waiting;
    status.seconds_held = std::chrono::duration<double>(gate.held).count();
    status.frames_dropped += gate.lost;
  }
  health_.describe(status);
  return status;
}

/// Unlike a viewer, an output belongs to a name: a deleted stream that has one starts afresh.
Result<> Output::subscribe() {
  std::unique_ptr<Subscription> next;
  if (const std::shared_ptr<Stream> stream = hub_.find(status_.stream)) {
    RecipePatch keys;
    if (names_stills(setup_.target.url.in_full())) keys.set(&Reshaping::square_pixels, true);
    keys.add(setup_.target.keys).add(needed_keys_);
    Reader reader = {Reader::Kind::output, [this] { wake(); }};
    if (setup_.target.occasions.when == Occasions::When::motion) {
      reader.on_movement = [this](WallClock::time_point at, std::chrono::duration<double> least) {
        const std::chrono::duration<double> after(setup_.target.occasions.after);
        occasions_->open(at, at + on_the_wall(std::max(after, least)));
        wake();
      };
    }
    next = TRY(stream->subscribe({keys}, reader));
  }
  const std::scoped_lock lock(mutex_);
  if (subscription_) status_.frames_dropped += subscription_->cursor().dropped();
  subscription_.swap(next);
  logged_drops_ = 0;
  return {};
}

void Output::run(const std::vector<Predecessor>& before) {
  for (const Predecessor& predecessor : before) take_over(predecessor);
  for (bool more = true; more && !stop_;) {
    try {
      more = step();
    } catch (const std::exception&) {
      // The system is out of memory or threads, and a later step may succeed.
      sleep_until(Clock::now() + kPollEvery);
    }
  }
  finish();
  sink_.reset();
  let_go_.set_value(last_written_);  // The next output need not wait for the disk.
  syncer_.drain();
  last_step_ = Clock::time_point::max();
}

void Output::take_over(const Predecessor& predecessor) {
  while (predecessor.handover.wait_for(kPollEvery) != std::future_status::ready) {
    if (stop_) return;
  }
  const std::optional<FrameStamp>& last = predecessor.handover.get();
  if (!predecessor.same_recording || !last) return;
  if (!last_written_ || last->arrival > last_written_->arrival) last_written_ = last;
  catching_up_ = true;
}

/// Writes one packet or waits for one. It gives false when the output is to end.
bool Output::step() {
  if (!subscription_) return false;
  last_step_ = Clock::now();
  if (Clock::now() >= tend_at()) tend();
  std::optional<Message> message = take();
  if (message) idle_from_ = Clock::now() + Syncer::kInterval;
  log_losses();

  if (message && message->packet->stamp.arrival > retired_at_.load()) return false;
  if (message && written_before(message->packet->stamp)) return true;
  if (message && Clock::now() >= retry_at_) {
    if (switch_rendition(*message->packet)) return true;
    const Result<> written = guarded([&] { return write(std::move(*message)); });
    if (!written) {
      fail(written.error());
    } else if (++unflushed_ >= sink_->largest_batch() ||
               (!occasions_ && subscription_->cursor().waiting() == 0)) {
      health_.report(Fault::write, flush());
    }
  } else if (message) {
    const std::scoped_lock lock(mutex_);
    ++status_.frames_dropped;
  } else if (WallClock::now() - kTimeToEncode > retired_at_.load()) {
    return false;
  } else if (subscription_->cursor().ended()) {
    if (hub_.closed()) return false;
    needed_keys_ = {};
    std::ignore = subscribe();
  } else {
    wait_for_work();
  }
  return true;
}

/// The next message that is to be written. At an occasion's end, it completes the file.
std::optional<Message> Output::take() {
  if (!occasions_) return subscription_->take();
  const WallClock::time_point now = WallClock::now();
  while (std::optional<Message> message = subscription_->take()) {
    // No write may come for days that would show that the fault has gone.
    if (std::exchange(encoding_failed_, false)) health_.report(Fault::write, {});
    occasions_->add(std::move(*message));
  }
  OccasionGate::Step step = occasions_->next(now);
  if (step.ends_file) finish();
  if (step.label) {
    open_sink();
    sink_->set_label(std::move(*step.label));
  }
  return std::move(step.message);
}

void Output::log_losses() {
  const std::uint64_t drops = subscription_->cursor().dropped();
  std::uint64_t lost = drops - std::exchange(logged_drops_, drops);
  if (occasions_) {
    const OccasionGate::Status gate = occasions_->status();
    const OccasionGate::Status logged = std::exchange(logged_occasions_, gate);
    lost += gate.lost - logged.lost;
    if (gate.cramped && !logged.cramped && gate.waiting) {
      log::warn(
          "stream {}: {} has room for only {:.1f} s before an occasion: raise --max-memory, or "
          "give it a lower fps",
          status_.stream, status_.url, std::chrono::duration<double>(gate.held).count());
    }
  }
  if (lost > 0)
    losses_.add(lost, fmt::format("{} can't keep up: check its speed", status_.url), Clock::now());
  losses_.flush(Clock::now());
}

/// Completes what is due, and then sleeps until a packet comes or something else is due.
void Output::wait_for_work() {
  if (unflushed_ > 0) health_.report(Fault::write, flush());
  if (Clock::now() >= finish_at_) finish();
  if (const std::string error = subscription_->error(); !error.empty()) {
    encoding_failed_ = true;
    health_.report(Fault::write, errors::bad_frame(error));
  }
  Clock::time_point due = std::min(tend_at(), finish_at_);
  if (const auto ends = occasions_ ? occasions_->due() : std::nullopt)
    due = std::min(due, Clock::now() + (*ends - WallClock::now()));
  const bool retired = retired_at_.load() != WallClock::time_point::max();
  sleep_until(retired ? Clock::now() + kPollEvery : due);
}

/// An idle output has no frames to lose, so the pause between its looks doubles up to a limit.
Output::Clock::time_point Output::tend_at() const {
  return tended_ + std::clamp<Clock::duration>(tended_ - idle_from_, Sink::kTendEvery, kRarestTend);
}

void Output::tend() {
  tended_ = Clock::now();
  health_.report(Fault::place, guarded([this] {
                   open_sink();
                   return sink_->tend();
                 }));
}

/// Around a reload, both the old output and the new one get a frame or two. Neither test would do
/// alone: the clock can be set back, and a stream that is deleted starts its numbers again.
bool Output::written_before(const FrameStamp& stamp) {
  catching_up_ = catching_up_ && stamp.sequence <= last_written_->sequence &&
                 stamp.arrival <= last_written_->arrival;
  return catching_up_;
}

void Output::sleep_until(Clock::time_point deadline) {
  last_step_ = Clock::time_point::max();  // Sleep must not pass for a blocked write.
  std::unique_lock lock(wake_mutex_);
  wake_.wait_until(lock, deadline, [this] { return std::exchange(woken_, false); });
}

void Output::wake() {
  const std::scoped_lock lock(wake_mutex_);
  woken_ = true;
  wake_.notify_one();
}

Result<> Output::write(Message message) {
  Packet& packet = *message.packet;
  const std::optional<std::int64_t> producers_pts = packet.stamp.pts;
  retime(packet);
  open_sink();
  Result<> written = sink_->write(packet, message.settings, producers_pts, message.plan.get());
  if (written) last_written_ = packet.stamp;
  return written;
}

Result<> Output::guarded(const std::function<Result<>()>& call) try {
  return call();
} catch (const std::bad_alloc&) {
  return heap_exhausted();
} catch (const std::system_error& error) {
  return errors::io("can't write {}: {}", status_.url, error.code().message());
}

void Output::open_sink() {
  if (!sink_)
    sink_ = (*find_sink_kind(setup_.target.url.in_full()))
                ->open({setup_.target.url.in_full(), setup_.limits,
                        setup_.target.playback_rate.has_value(), stop_, syncer_,
                        event_maker(Event::kRecordingClosed, "a file is complete"),
                        event_maker(Event::kRecordingDeleted,
                                    "a file was deleted to keep within --max-disk"),
                        recording_.get()});
}

std::function<void(const std::filesystem::path&)> Output::event_maker(std::string_view type,
                                                                      std::string_view message) {
  return [this, type, message](const std::filesystem::path& file) {
    hub_.events().add({.type = type,
                       .stream = setup_.stream,
                       .message = std::string(message),
                       .file = plain_path(file.string()).string()});
  };
}

/// Whether the packet is one that the sink can't take. The newest frame then comes again, encoded.
bool Output::switch_rendition(const Packet& packet) {
  if (!packet.is_cameras()) return false;
  open_sink();
  needed_keys_ = sink_->keys_needed_for(packet);
  if (needed_keys_.empty()) return false;
  if (const Result<> switched = subscribe(); !switched) {
    fail(switched.error());
  } else {
    log::info("stream {}: {} can't carry these JPEGs as they are, so they are encoded again",
              status_.stream, status_.url);
  }
  return true;
}

/// Gives the packet its time in the output, and says when to finish if no other follows.
void Output::retime(Packet& packet) {
  if (const std::optional<Ratio>& rate = setup_.target.playback_rate) {
    packet.format.rate = *rate;
    packet.format.rate_guessed = false;
    packet.stamp.period.reset();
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

/// Flushes the sink, and counts the frames since the last flush as written or dropped.
Result<> Output::flush() {
  if (unflushed_ == 0) return {};
  Result<> flushed = guarded([this] { return sink_->flush(); });
  if (!flushed) retry_at_ = Clock::now() + kRetryAfter;
  const std::scoped_lock lock(mutex_);
  (flushed ? status_.frames_written : status_.frames_dropped) += std::exchange(unflushed_, 0);
  return flushed;
}

void Output::finish() {
  finish_at_ = Clock::time_point::max();
  if (!sink_) return;
  last_step_ = Clock::now();
  const Result<> flushed = flush();
  const Result<> finished = guarded([this] { return sink_->finish(); });
  // A file may now lack its end, but a receiver that has gone misses nothing.
  if (flushed && (finished || !writes_files(setup_))) return;
  if (!health_.has(Fault::write)) health_.report(Fault::write, flushed ? finished : flushed);
}

/// Drops the frame in hand, and those of the next moments.
void Output::fail(const Error& error) {
  health_.report(Fault::write, error);
  {
    const std::scoped_lock lock(mutex_);
    ++status_.frames_dropped;
  }
  finish();
  retry_at_ = Clock::now() + kRetryAfter;
}

}  // namespace mjpegd
