#pragma once

#include <memory>
#include <string>

#include "engine/prepared_frame.h"
#include "engine/reshaper.h"

namespace mjpegd {

/// What the key `clock` draws.
struct ClockFace {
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

/// The rate of the packets. With `fps`, fewer frames share the bitrate.
Ratio output_rate(const Recipe& recipe, Ratio input_rate);

/// Takes the jobs of one Encoder through conversion, the filters, reshaping and the back end.
/// Thread-safe.
class JobRunner : public std::enable_shared_from_this<JobRunner> {
 public:
  /// Sees the frame as the back end is about to encode it.
  using Observer = std::function<void(std::shared_ptr<const Frame>)>;

  /// With `reuses`, the back end may reuse the coded bits of earlier frames.
  JobRunner(const Engine& engine, ClockFace clock, bool reuses);

  /// Only on a worker. `done` may run before this returns. `observer` may be null.
  void run(const EncodeJob& job, const Observer& observer, Callback<Packet> done);

 private:
  /// A job on its way, with the frame as far as it has come.
  struct Work {
    std::shared_ptr<PreparedFrame> prepared;
    std::shared_ptr<const Frame> frame;
    Recipe recipe;
    Priority priority = Priority::recording;
    Observer observer;
    Callback<Packet> done;
    Conversion conversion;
  };

  // The stages, in order.
  void convert(Work work);
  void filter(Work work);
  void encode(Work work);

  /// Has the work go on at `stage`, with a frame that several encoders may be waiting for.
  auto resume(Work work, void (JobRunner::*stage)(Work));
  Result<std::shared_ptr<const Frame>> reshape(const Frame& frame, const Work& work);
  [[nodiscard]] std::string clock_text(const FrameStamp& stamp) const;

  const Engine& engine_;
  const ClockFace clock_;
  Converter converter_;
  Reshaper reshaper_;
  const std::shared_ptr<jpeg::Reuse> reuse_;
};

}  // namespace mjpegd
