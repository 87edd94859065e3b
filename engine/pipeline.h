#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "engine/encoder.h"
#include "engine/frame_gate.h"
#include "engine/preprocessor.h"

namespace mjpegd {

/// A Preprocessor and one Encoder, for a producer that gets every frame back in order: a reply,
/// `encode` and the library. One thread pushes and pops, and pushes only while it is not full().
class Pipeline {
 public:
  struct Setup {
    ClockFace clock;
    bool reuses = true;        ///< As for an Encoder.
    bool keeps_input = false;  ///< Sets Encoder::Outcome::input.
    /// Runs on any thread when there may be an outcome to pop. It must not block, and it may run
    /// after the pipeline is gone.
    std::function<void()> on_ready = [] {};
    Priority priority = Priority::recording;
  };

  Pipeline(const Engine& engine, const Recipe& recipe, Setup setup);

  void push(std::shared_ptr<Frame> frame);

  /// For a frame that also goes to a stream. That gets it first, has its own `needs`, and decides
  /// the mask.
  void push(std::shared_ptr<Frame> frame, Preparation needs, Preprocessor::Receiver stream);

  /// If `idle_fps` left the last frame out, this pushes it after all. The pipeline must be empty().
  void push_last_idle();

  /// The outcome of the oldest frame, if that is finished. A frame that `fps` or `idle_fps` leaves
  /// out, by its `pts`, is `dropped`, and that may be told before the outcomes of earlier frames.
  std::optional<Encoder::Outcome> try_pop();

  /// Waits for it. Nothing if the pipeline is empty().
  std::optional<Encoder::Outcome> pop();

  /// Whether it may serve another producer. It is then empty, its frames have left nothing that
  /// bears on later bytes, and all its memory is such as the budget can take back.
  [[nodiscard]] bool reusable() const { return empty() && !remembers_; }
  /// Sets the recipe for that producer.
  void restart(const Recipe& recipe) { recipe_ = recipe; }

  [[nodiscard]] bool full() const;
  [[nodiscard]] bool empty() const { return unpopped_ == 0; }

  /// Whether the stream has yet to get a frame.
  [[nodiscard]] bool preprocessing() const { return preprocessor_.size() > 0; }

 private:
  class Signal;

  /// Only the preprocessor calls it.
  void encode(const std::shared_ptr<PreparedFrame>& prepared, const Recipe& recipe,
              const Preprocessor::Receiver& stream);

  const Engine& engine_;
  const Priority priority_;
  Recipe recipe_;
  PlanCache as_pushed_;
  PlanCache as_prepared_;  ///< The Preprocessor may have changed the format.
  const std::shared_ptr<Signal> ready_;
  int unpopped_ = 0;
  std::size_t frame_bytes_ = 0;
  bool remembers_ = false;                  ///< A filter or the gate has kept something of a frame.
  std::atomic<bool> lost_a_frame_ = false;  ///< The heap ran out between the two parts.
  FrameGate gate_{/*keeps_grid=*/true};
  std::optional<EncodeJob> last_idle_;
  std::atomic<int> left_out_ = 0;  ///< By the gate, and not yet popped.
  Encoder encoder_;
  Preprocessor preprocessor_;  ///< It is destroyed first, since its receivers use the rest.
};

}  // namespace mjpegd
