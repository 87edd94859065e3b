#include "engine/pipeline.h"

#include <condition_variable>
#include <mutex>
#include <utility>

namespace mjpegd {

/// Tells both pop() and the pipeline's owner that there may be an outcome.
class Pipeline::Signal {
 public:
  explicit Signal(std::function<void()> also) : also_(std::move(also)) {}

  void raise() {
    {
      const std::scoped_lock lock(mutex_);
      raised_ = true;
    }
    changed_.notify_one();
    also_();
  }

  void wait() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return std::exchange(raised_, false); });
  }

 private:
  const std::function<void()> also_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool raised_ = false;
};

Pipeline::Pipeline(const Engine& engine, const Recipe& recipe, Setup setup)
    : engine_(engine),
      recipe_(recipe),
      ready_(std::make_shared<Signal>(std::move(setup.on_ready))),
      encoder_(engine, {.clock = std::move(setup.clock),
                        .reuses = setup.reuses,
                        .keeps_input = setup.keeps_input,
                        .on_ready = [ready = ready_] { ready->raise(); }}),
      preprocessor_(engine, [ready = ready_] { ready->raise(); }) {}

void Pipeline::push(std::shared_ptr<Frame> frame, Preprocessor::Steps steps,
                    Preprocessor::Receiver also) {
  frame_bytes_ = frame->layout.bytes;
  size_mask(*frame);
  steps.add(recipe_);
  // A stream's mask may have changed since its producer began this reply.
  Recipe recipe = recipe_;
  recipe.mask = *steps.mask;
  const auto encode = [this, recipe = std::move(recipe),
                       also = std::move(also)](const std::shared_ptr<PreparedFrame>& prepared) {
    try {
      if (also) also(prepared);
      if (rests(prepared)) {
        ++resting_;
      } else if (!lost_a_frame_) {
        encoder_.push({prepared, recipe, Priority::recording});
      }
    } catch (const std::bad_alloc&) {
      lost_a_frame_ = true;
    }
  };
  preprocessor_.push(std::move(frame), steps, encode);
  ++unpopped_;
  engine_.backend.workers().work_if_threadless();
}

/// Only the first frame changes anything, and no worker reads the recipe before that.
void Pipeline::size_mask(const Frame& frame) {
  if (recipe_.mask.needs_size()) recipe_.mask = recipe_.mask.first_seen_on(frame.format);
}

bool Pipeline::rests(const std::shared_ptr<PreparedFrame>& prepared) {
  const std::chrono::microseconds time(prepared->frame->stamp.pts.value_or(0));
  const bool held = idle_gate_.judge(time, *prepared, recipe_) == IdleGate::Verdict::hold;
  if (!held) idle_gate_.sent(time, *prepared);
  last_resting_ = held ? prepared : nullptr;
  return held;
}

void Pipeline::push_last_resting() {
  preprocessor_.wait_until_empty();
  if (!last_resting_) return;
  encoder_.push({std::move(last_resting_), recipe_, Priority::recording});
  ++unpopped_;
  engine_.backend.workers().work_if_threadless();
}

void Pipeline::skip(std::shared_ptr<Frame> frame) {
  size_mask(*frame);
  preprocessor_.wait_until_empty();  // Such frames don't count towards full(), so this bounds them.
  preprocessor_.push(std::move(frame), Preprocessor::steps_for(recipe_),
                     [](const std::shared_ptr<PreparedFrame>&) {});
  engine_.backend.workers().work_if_threadless();
}

std::optional<Encoder::Outcome> Pipeline::try_pop() {
  if (empty()) return {};
  std::optional<Encoder::Outcome> outcome = encoder_.try_pop();
  if (!outcome && resting_ > 0) {
    --resting_;
    outcome = {.kind = Encoder::Outcome::Kind::dropped};
  }
  if (!outcome && lost_a_frame_ && encoder_.empty() && preprocessor_.size() == 0) {
    outcome = {.kind = Encoder::Outcome::Kind::failed, .packet = heap_exhausted()};
    lost_a_frame_ = unpopped_ > 1;
  }
  if (outcome) --unpopped_;
  engine_.backend.workers().work_if_threadless();
  return outcome;
}

std::optional<Encoder::Outcome> Pipeline::pop() {
  for (; !empty(); ready_->wait()) {
    if (std::optional<Encoder::Outcome> outcome = try_pop()) return outcome;
  }
  return {};
}

/// To read ahead only gains speed, so it stops as soon as memory is short for anyone. A reply that
/// nobody reads then holds two packets at most, and no frames.
bool Pipeline::full() const {
  return unpopped_ >= engine_.backend.depth() ||
         (!empty() && !engine_.limits.has_room(frame_bytes_, kNewcomerPriority));
}

}  // namespace mjpegd
