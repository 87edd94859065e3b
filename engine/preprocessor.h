#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "engine/engine.h"
#include "engine/prepared_frame.h"

namespace mjpegd {

/// The first stop of one producer's frames, and the owner of all that is remembered from one frame
/// to the next. It takes them one at a time, in order, on the workers. One thread may push.
class Preprocessor : NoCopy {
 public:
  /// Gets the frames in order. It runs on a worker, or within push() if the frame needs no work on
  /// its pixels. It must not block.
  using Receiver = std::function<void(const std::shared_ptr<PreparedFrame>&)>;

  /// `on_progress` runs, as a receiver does, whenever size() has fallen. It must not throw.
  explicit Preprocessor(const Engine& engine, std::function<void()> on_progress = [] {});
  /// No receiver runs after this. Frames that have not begun are discarded.
  ~Preprocessor();

  /// It drops nothing, so the caller must bound size().
  void push(std::shared_ptr<Frame> frame, Preparation steps, Receiver receiver);

  /// The frames whose receivers have not returned.
  [[nodiscard]] std::size_t size() const;
  void wait_until_empty() const;

 private:
  class State;
  std::shared_ptr<State> state_;  ///< Shared with the task on the workers.
};

}  // namespace mjpegd
