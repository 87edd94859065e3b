#pragma once

#include <memory>
#include <string>

#include "engine/converter.h"
#include "engine/prepared_frame.h"
#include "engine/reshaper.h"
#include "engine/splicing.h"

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
  std::shared_ptr<const Plan> plan;  ///< It is for the format that the frame has now.
  Priority priority = Priority::recording;
};

/// Carries out the plans of one Encoder: a splice, or else conversion, the filters, reshaping and
/// the back end. Thread-safe.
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
    EncodeJob job;
    Observer observer;
    Callback<Packet> done;
    std::shared_ptr<const Frame> frame = job.frame->frame;
    Conversion conversion;                ///< As it was applied.
    Filters filters = job.plan->filters;  ///< Those that are still to be applied.
    bool held = false;
  };

  // The stages, in order.
  void splice(Work work);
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
  Splicing splicing_;
  const std::shared_ptr<jpeg::Reuse> reuse_;
};

}  // namespace mjpegd
