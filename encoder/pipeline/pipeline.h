#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>

#include "encoder/backend.h"

namespace mjpegd {

/// One stream's way through a back end: frames wait in a bounded queue, Backend::depth() of them
/// are encoded at a time, and their packets leave in order. A packet keeps its frame's place until
/// it is popped, so a consumer that falls behind fills the pipeline.
///
/// A live producer just pushes, and loses its oldest frames. One that must lose nothing pushes
/// only while the pipeline is not full(). Thread-safe.
class Pipeline {
 public:
  enum class Pushed : std::uint8_t { kept_all, dropped_oldest };

  /// Turns a frame into the one to encode, and passes that on from another thread. It must not
  /// block. A frame that is dropped never comes to it.
  using Prepared = std::function<void(Result<std::shared_ptr<const Frame>>)>;
  using Stage = std::function<void(std::shared_ptr<const Frame>, Prepared)>;

  /// `on_ready` runs on another thread when there may be a packet to pop. It must not
  /// block, and it may run after the pipeline is gone: destruction waits for nothing.
  Pipeline(Backend& backend, std::size_t queue_limit, std::function<void()> on_ready = [] {});
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  Pushed push(std::shared_ptr<const Frame> frame, const Settings& settings, Stage stage = {});

  /// The outcome of the oldest frame, if it is finished.
  std::optional<Result<Packet>> try_pop();

  /// Waits for the outcome of the oldest frame. The pipeline must not be empty().
  Result<Packet> pop();

  /// How many frames it has in the back end at most.
  [[nodiscard]] int depth() const;

  /// Whether a push would drop a frame.
  [[nodiscard]] bool full() const;
  [[nodiscard]] bool empty() const;

 private:
  struct State;
  std::shared_ptr<State> state_;  ///< Shared with the completions in flight.
};

}  // namespace mjpegd
