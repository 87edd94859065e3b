#include "engine/encoder.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>

#include "encoder/base/invariant.h"

namespace mjpegd {

class Encoder::State : public std::enable_shared_from_this<State> {
 public:
  State(const Engine& engine, Setup setup)
      : engine_(engine),
        setup_(std::move(setup)),
        runner_(std::make_shared<JobRunner>(engine, setup_.clock, setup_.reuses)) {}

  void push(EncodeJob job, std::any tag) {
    // A frame in flight keeps its raw pixels in memory. When that is short for this priority, one
    // frame is encoded at a time and only the newest waits.
    const bool memory_is_short =
        !engine_.limits.has_room(job.frame->frame->layout.bytes, job.priority);
    const std::scoped_lock lock(mutex_);
    depth_ = memory_is_short ? 1 : engine_.backend.depth();
    waiting_.push_back({std::move(job), std::move(tag)});
    start_waiting();
    while (setup_.queue_limit && waiting_.size() > (memory_is_short ? 1 : *setup_.queue_limit)) {
      dropped_.push_back(std::move(waiting_.front().tag));
      waiting_.pop_front();
    }
  }

  std::optional<Outcome> try_pop() {
    const std::scoped_lock lock(mutex_);
    if (!dropped_.empty()) {
      Outcome outcome = {Outcome::Kind::dropped, dropped_.front(),
                         Error{Error::Code::unavailable,
                               "the encoder can't keep up: lower the load, or raise --queue"}};
      dropped_.pop_front();
      return outcome;
    }
    if (!oldest_is_finished()) return {};
    Outcome outcome = outcome_of(started_.front());
    started_.pop_front();
    start_waiting();
    return outcome;
  }

  void forget_last_packet() {
    const std::scoped_lock lock(mutex_);
    last_.reset();
  }

  [[nodiscard]] bool empty() const {
    const std::scoped_lock lock(mutex_);
    return started_.empty() && waiting_.empty() && dropped_.empty();
  }

 private:
  /// Repeats and passed JPEGs cost nothing, so they may pile up behind a slow frame, but only so
  /// many.
  static constexpr std::size_t kMostStarted = 256;

  /// One run of a job. The frames that repeat it share it.
  struct Encoding {
    std::uint64_t content = 0;
    std::shared_ptr<const Plan> plan;
    std::optional<Result<Packet>> result;
    std::shared_ptr<const Frame> input;
  };

  struct Waiting {
    EncodeJob job;
    std::any tag;
  };

  struct Started {
    std::shared_ptr<Encoding> encoding;
    bool repeat = false;
    FrameStamp stamp;
    std::any tag;
  };

  /// The frame's own JPEG.
  static Packet passed_packet(const EncodeJob& job) {
    const Frame& frame = *job.frame->frame;
    Packet packet = {
        .bytes = frame.bytes, .buffer = {frame.owner, frame.buffer}, .format = frame.format};
    packet.format.rate = job.plan->rate;
    return packet;
  }

  static Outcome outcome_of(const Started& frame) {
    using enum Outcome::Kind;
    const Encoding& encoding = *frame.encoding;
    Result<Packet> packet = *encoding.result;
    if (packet) packet->stamp = frame.stamp;
    Outcome::Kind kind = frame.repeat ? repeated : encoded;
    if (!packet || encoding.plan->route == Plan::Route::pass) kind = packet ? passed : failed;
    return {kind, frame.tag, std::move(packet), encoding.plan->recipe.settings, encoding.input};
  }

  [[nodiscard]] bool oldest_is_finished() const {
    return !started_.empty() && started_.front().encoding->result;
  }

  [[nodiscard]] bool repeats_last(const EncodeJob& job) const {
    return last_ && last_->content == job.frame->content && last_->plan == job.plan &&
           !job.plan->recipe.reshaping.clock && (!last_->result || *last_->result);
  }

  void start_waiting() {
    while (!waiting_.empty() && started_.size() < kMostStarted) {
      const auto& [job, tag] = waiting_.front();
      const Frame& frame = *job.frame->frame;
      const bool passes = job.plan->route == Plan::Route::pass;
      const bool repeat = !passes && repeats_last(job);
      if (!repeat && !passes && std::ranges::count(started_, false, &Started::repeat) >= depth_)
        return;
      const auto encoding =
          repeat ? last_ : std::make_shared<Encoding>(Encoding{job.frame->content, job.plan});
      started_.push_back({encoding, repeat, frame.stamp, tag});
      if (setup_.repeats) last_ = passes ? nullptr : encoding;
      if (passes) encoding->result = passed_packet(job);
      if (!repeat && !passes) post(job, encoding);
      waiting_.pop_front();
    }
  }

  /// All of a job runs on the workers, so no callback ever runs under a caller's lock.
  void post(const EncodeJob& job, const std::shared_ptr<Encoding>& encoding) {
    try {
      // A job keeps its raw frame in memory, and a viewer's may wait long for a worker.
      if (job.priority == Priority::viewer && !engine_.limits.has_room(0, job.priority)) {
        encoding->result = no_memory_to_encode();
        return;
      }
      engine_.backend.workers().post(
          job.priority, [self = shared_from_this(), job, encoding] { self->run(job, encoding); });
    } catch (const std::bad_alloc&) {
      encoding->result = heap_exhausted();
    }
  }

  void run(const EncodeJob& job, const std::shared_ptr<Encoding>& encoding) {
    Callback<Packet> done;
    try {
      done = exactly_once<Packet>(std::bind_front(&State::finish, shared_from_this(), encoding));
    } catch (const std::bad_alloc&) {
      return finish(encoding, heap_exhausted());
    }
    JobRunner::Observer observer;
    if (setup_.keeps_input)
      observer = [encoding](std::shared_ptr<const Frame> input) {
        encoding->input = std::move(input);
      };
    runner_->run(job, observer, std::move(done));
  }

  void finish(const std::shared_ptr<Encoding>& encoding, Result<Packet> result) {
    {
      const std::scoped_lock lock(mutex_);
      // If the heap runs out while run() makes its callback, that failure comes here twice.
      invariant(!encoding->result || !result, "a frame is encoded once");
      if (encoding->result) return;
      encoding->result = std::move(result);
      if (!oldest_is_finished()) return;
    }
    setup_.on_ready();
  }

  const Engine& engine_;
  const Setup setup_;
  const std::shared_ptr<JobRunner> runner_;
  mutable std::mutex mutex_;
  int depth_ = 1;
  std::deque<Waiting> waiting_;
  std::deque<Started> started_;
  std::deque<std::any> dropped_;
  std::shared_ptr<Encoding> last_;  ///< The one that a frame may repeat.
};

Encoder::Encoder(const Engine& engine, Setup setup)
    : state_(std::make_shared<State>(engine, std::move(setup))) {}

void Encoder::push(EncodeJob job, std::any tag) { state_->push(std::move(job), std::move(tag)); }

std::optional<Encoder::Outcome> Encoder::try_pop() { return state_->try_pop(); }

void Encoder::forget_last_packet() { state_->forget_last_packet(); }

bool Encoder::empty() const { return state_->empty(); }

}  // namespace mjpegd
