#pragma once

#include <memory>
#include <string>

#include "backends/registry.h"
#include "encoder/pipeline/pipeline.h"
#include "proto/frame_limits.h"
#include "proto/options.h"
#include "server/picture/shared_filter.h"
#include "server/picture/task_queue.h"

namespace mjpegd {

/// What all the encoders of a process share. It must outlive them.
struct Engine {
  explicit Engine(std::unique_ptr<Backend> chosen, FrameLimits frame_limits = {})
      : limits(std::move(frame_limits)), backend(std::move(chosen)) {}
  /// Shaping submits to the back end, whose completions start more shaping.
  ~Engine() { shaping.stop(); }
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  const FrameLimits limits;
  TaskQueue shaping{usable_cpus()};
  const std::unique_ptr<Backend> backend;
};

/// A pipeline that follows whole recipes: it shapes frames, on the engine's threads, before they
/// are encoded. To leave frames out for `fps`, and to track their shake, is the caller's part.
class Encoder : public Pipeline {
 public:
  /// What a clock shows: the local time of a frame's arrival, or how far into a recording it is.
  enum class Clock : std::uint8_t { wall, position };

  /// `name` follows the time on a clock.
  Encoder(
      Engine& engine, std::string name, Clock clock, std::size_t queue_limit,
      std::function<void()> on_ready = [] {});

  Pushed push(std::shared_ptr<const Frame> frame, const Recipe& recipe);

  /// Its shaped frames then take no memory that is kept for running streams. Only before a push.
  void yield_memory();

  /// Shares the filtering of frames with other encoders. Only before a push.
  void share_filter(std::shared_ptr<SharedFilter> filter);

  /// What it would encode for this frame, while the calling thread waits.
  Result<std::shared_ptr<const Frame>> prepare(std::shared_ptr<const Frame> frame,
                                               const Recipe& recipe);

 private:
  struct Workshop;

  Engine& engine_;
  std::shared_ptr<SharedFilter> shared_filter_;
  std::shared_ptr<Workshop> workshop_;  ///< Shared with the tasks in flight.
};

}  // namespace mjpegd
