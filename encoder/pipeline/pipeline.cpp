#include "encoder/pipeline/pipeline.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

namespace mjpegd {

struct Pipeline::State : std::enable_shared_from_this<State> {
  struct Job {
    std::shared_ptr<const Frame> frame;
    Settings settings;
    Stage stage;
  };
  using Slot = std::optional<Result<Packet>>;

  Backend* backend = nullptr;
  std::size_t queue_limit = 0;
  std::function<void()> on_ready;

  std::mutex mutex;
  std::condition_variable oldest_finished;
  std::deque<Job> waiting;
  /// A deque leaves its elements in place, so completions point at them.
  std::deque<Slot> started;

  [[nodiscard]] bool busy() const { return std::ssize(started) >= backend->depth(); }
  [[nodiscard]] bool ready() const { return !started.empty() && started.front().has_value(); }

  void start_waiting() {
    for (; !waiting.empty() && !busy(); waiting.pop_front()) {
      Slot& slot = started.emplace_back();
      try {
        start(std::move(waiting.front()), slot);
      } catch (const std::bad_alloc&) {
        slot = Error{Error::Code::out_of_memory, "out of memory"};
      }
    }
  }

  void start(Job job, Slot& slot) {
    auto done = [self = shared_from_this(), &slot](Result<Packet> outcome) {
      self->finish(slot, std::move(outcome));
    };
    if (!job.stage) return backend->submit(std::move(job.frame), job.settings, std::move(done));
    job.stage(std::move(job.frame), [encoder = backend, settings = job.settings,
                                     done](Result<std::shared_ptr<const Frame>> frame) {
      frame ? encoder->submit(std::move(*frame), settings, done) : done(frame.error());
    });
  }

  void finish(Slot& slot, Result<Packet> outcome) {
    {
      const std::scoped_lock lock(mutex);
      slot = std::move(outcome);
      if (!ready()) return;
    }
    oldest_finished.notify_all();
    on_ready();
  }

  Slot take_oldest() {
    Slot oldest = std::move(started.front());
    started.pop_front();
    start_waiting();
    return oldest;
  }
};

Pipeline::Pipeline(Backend& backend, std::size_t queue_limit, std::function<void()> on_ready)
    : state_(std::make_shared<State>()) {
  state_->backend = &backend;
  state_->queue_limit = queue_limit;
  state_->on_ready = std::move(on_ready);
}

Pipeline::Pushed Pipeline::push(std::shared_ptr<const Frame> frame, const Settings& settings,
                                Stage stage) {
  const std::scoped_lock lock(state_->mutex);
  state_->waiting.push_back({std::move(frame), settings, std::move(stage)});
  state_->start_waiting();
  if (state_->waiting.size() <= state_->queue_limit) return Pushed::kept_all;
  state_->waiting.pop_front();
  return Pushed::dropped_oldest;
}

std::optional<Result<Packet>> Pipeline::try_pop() {
  const std::scoped_lock lock(state_->mutex);
  return state_->ready() ? state_->take_oldest() : std::nullopt;
}

Result<Packet> Pipeline::pop() {
  std::unique_lock lock(state_->mutex);
  state_->oldest_finished.wait(lock, [this] { return state_->ready(); });
  return *state_->take_oldest();
}

int Pipeline::depth() const { return state_->backend->depth(); }

bool Pipeline::full() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->busy() && state_->waiting.size() >= state_->queue_limit;
}

bool Pipeline::empty() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->started.empty();
}

}  // namespace mjpegd
