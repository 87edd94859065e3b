#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "engine/prepared_frame.h"
#include "engine/reshaper.h"

namespace mjpegd {

/// What the key `clock` draws.
struct Caption {
  /// The local time of a frame's arrival, or how far into a recording it is.
  enum class Time : std::uint8_t { wall, position };

  std::string name;  ///< It follows the time.
  Time time = Time::wall;
};

/// One frame to be made into a packet.
struct EncodeJob {
  std::shared_ptr<PreparedFrame> frame;
  Recipe recipe;  ///< To leave frames out for its `fps` is the caller's part.
  Priority priority = Priority::recording;
};

/// Takes the jobs of one Encoder through the filters, the reshaping and the back end. Thread-safe.
class JobRunner : public std::enable_shared_from_this<JobRunner> {
 public:
  /// Sees the frame as the back end is about to encode it.
  using Observer = std::function<void(std::shared_ptr<const Frame>)>;

  JobRunner(const Engine& engine, Caption caption)
      : engine_(engine), caption_(std::move(caption)) {}

  /// Only on a worker. `done` may run before this returns. `observer` may be null.
  void run(const EncodeJob& job, const Observer& observer, Callback<Packet> done);

 private:
  void filter(const EncodeJob& job, const Observer& observer, const Callback<Packet>& done);
  void encode(std::shared_ptr<const Frame> frame, const Recipe& recipe, Priority priority,
              const Observer& observer, const Callback<Packet>& done);
  Result<std::shared_ptr<const Frame>> reshape(const Frame& frame, const Reshaping& reshaping,
                                               Priority priority);
  [[nodiscard]] std::string caption_of(const FrameStamp& stamp) const;

  const Engine& engine_;
  const Caption caption_;
  std::mutex mutex_;
  std::list<Reshaper> idle_reshapers_;  ///< Frames that are reshaped at once each take one.
};

}  // namespace mjpegd
