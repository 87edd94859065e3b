#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "engine/encoder.h"
#include "engine/idle_gate.h"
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
  };

  Pipeline(const Engine& engine, const Recipe& recipe, Setup setup);

  /// `also` gets the prepared frame before the encoder does, and `steps` are what it needs.
  void push(std::shared_ptr<Frame> frame, Preprocessor::Steps steps = {},
            Preprocessor::Receiver also = {});

  /// For a frame that is left out. It has no outcome, but the frames after it depend on it.
  void skip(std::shared_ptr<Frame> frame);

  /// If `idle_fps` left the last frame out, this pushes it after all. The pipeline must be empty().
  void push_last_resting();

  /// The outcome of the oldest frame, if that is finished. A frame that `idle_fps` leaves out, by
  /// its `pts`, is `dropped`, and that may be told before the outcomes of earlier frames.
  std::optional<Encoder::Outcome> try_pop();

  /// Waits for it. Nothing if the pipeline is empty().
  std::optional<Encoder::Outcome> pop();

  [[nodiscard]] bool full() const;
  [[nodiscard]] bool empty() const { return unpopped_ == 0; }

  /// Whether an `also` has yet to get its frame.
  [[nodiscard]] bool preprocessing() const { return preprocessor_.size() > 0; }

 private:
  class Signal;

  /// Ties a mask to the size of the first picture, so that it follows any change of size.
  void size_mask(const Frame& frame);
  /// Whether `idle_fps` leaves it out. Only the preprocessor calls it.
  bool rests(const std::shared_ptr<PreparedFrame>& prepared);

  const Engine& engine_;
  Recipe recipe_;
  const std::shared_ptr<Signal> ready_;
  int unpopped_ = 0;
  std::size_t frame_bytes_ = 0;
  std::atomic<bool> lost_a_frame_ = false;  ///< The heap ran out between the two parts.
  IdleGate idle_gate_;
  std::shared_ptr<PreparedFrame> last_resting_;
  std::atomic<int> resting_ = 0;  ///< Frames that it has left out, and that have yet to be popped.
  Encoder encoder_;
  Preprocessor preprocessor_;  ///< It is destroyed first, since its receivers use the rest.
};

}  // namespace mjpegd
