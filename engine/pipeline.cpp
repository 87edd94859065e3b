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
      priority_(setup.priority),
      recipe_(recipe),
      ready_(std::make_shared<Signal>(std::move(setup.on_ready))),
      encoder_(engine, {.clock = std::move(setup.clock),
                        .reuses = setup.reuses,
                        .keeps_input = setup.keeps_input,
                        .on_ready = [ready = ready_] { ready->raise(); }}),
      preprocessor_(engine, [ready = ready_] { ready->raise(); }) {}

void Pipeline::push(std::shared_ptr<Frame> frame) {
  // A mask is tied to the size of the first picture, so that it follows any change of size.
  Preparation needs = {.mask = recipe_.mask.first_seen_on(frame->format)};
  push(std::move(frame), std::move(needs), {});
}

void Pipeline::push(std::shared_ptr<Frame> frame, Preparation needs,
                    Preprocessor::Receiver stream) {
  frame_bytes_ = frame->layout.bytes;
  recipe_.mask = needs.mask;
  const std::shared_ptr<const Plan>& plan = as_pushed_.get(recipe_, frame->format);
  needs.add(plan->preparation);
  remembers_ |= needs.deinterlace || needs.stabilize || needs.remember || recipe_.fps ||
                plan->conversion.tone_map;
  auto receive = [this, plan,
                  stream = std::move(stream)](const std::shared_ptr<PreparedFrame>& prepared) {
    try {
      encode(prepared, plan->recipe, stream);
    } catch (const std::bad_alloc&) {
      lost_a_frame_ = true;
    }
  };
  preprocessor_.push(std::move(frame), std::move(needs), std::move(receive));
  ++unpopped_;
  engine_.backend.workers().work_if_threadless();
}

void Pipeline::encode(const std::shared_ptr<PreparedFrame>& prepared, const Recipe& recipe,
                      const Preprocessor::Receiver& stream) {
  EncodeJob job = {prepared, as_prepared_.get(recipe, prepared->frame->format), priority_};
  prepared->sharing.add(*job.plan, job.priority);
  if (stream) {
    prepared->sharing.encoding = recipe;
    stream(prepared);
  }
  const std::chrono::microseconds time(prepared->frame->stamp.pts.value_or(0));
  const FrameGate::Verdict verdict = gate_.judge(time, *prepared, recipe);
  if (FrameGate::admits(verdict)) last_idle_.reset();
  if (verdict == FrameGate::Verdict::idle) last_idle_ = job;
  if (!FrameGate::admits(verdict)) {
    ++left_out_;
  } else if (!lost_a_frame_) {
    encoder_.push(std::move(job));
  }
}

void Pipeline::push_last_idle() {
  preprocessor_.wait_until_empty();
  if (!last_idle_) return;
  encoder_.push(*std::exchange(last_idle_, std::nullopt));
  ++unpopped_;
  engine_.backend.workers().work_if_threadless();
}

std::optional<Encoder::Outcome> Pipeline::try_pop() {
  if (empty()) return {};
  std::optional<Encoder::Outcome> outcome = encoder_.try_pop();
  if (!outcome && left_out_ > 0) {
    --left_out_;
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
