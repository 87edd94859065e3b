#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "engine/engine.h"
#include "engine/prepared_frame.h"

namespace mjpegd {

/// The first stop of one producer's frames, and the owner of all that is remembered from one frame
/// to the next. It takes them one at a time, in order, on the workers. One thread may push.
class Preprocessor {
 public:
  struct Steps {
    /// The stream's, or else that of the first recipe. It is applied here only to what is read
    /// here.
    std::optional<Mask> mask;
    Deinterlace deinterlace = Deinterlace::off;
    bool stabilize = false;  ///< Finds the frame's shake.
    bool compare = false;    ///< Finds out whether it has the pixels of the frame before.
    bool remember = false;   ///< Keeps it, so that the next frame can be compared with it.
    bool read_scene = false;
    std::optional<Levels> levels;     ///< Those with which the scene will be seen.
    std::optional<Recipe> denoising;  ///< One whose filters need the frames before.

    /// Adds what the recipe needs.
    Steps& add(const Recipe& recipe);
  };

  /// What the recipe needs.
  static Steps steps_for(const Recipe& recipe) { return Steps().add(recipe); }

  /// Gets the frames in order. It runs on a worker, or within push() if the frame needs no work on
  /// its pixels. It must not block.
  using Receiver = std::function<void(const std::shared_ptr<PreparedFrame>&)>;

  /// `on_progress` runs, as a receiver does, whenever size() has fallen. It must not throw.
  explicit Preprocessor(const Engine& engine, std::function<void()> on_progress = [] {});
  /// No receiver runs after this. Frames that have not begun are discarded.
  ~Preprocessor();
  Preprocessor(const Preprocessor&) = delete;
  Preprocessor& operator=(const Preprocessor&) = delete;

  /// It drops nothing, so the caller must bound size().
  void push(std::shared_ptr<Frame> frame, Steps steps, Receiver receiver);

  /// The frames whose receivers have not returned.
  [[nodiscard]] std::size_t size() const;
  void wait_until_empty() const;

 private:
  class State;
  std::shared_ptr<State> state_;  ///< Shared with the task on the workers.
};

}  // namespace mjpegd
