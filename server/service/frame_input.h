#pragma once

#include <chrono>
#include <memory>

#include "proto/frame_reader.h"
#include "server/net/body.h"
#include "server/net/wakeup.h"
#include "server/service/service.h"
#include "server/stream/intake.h"
#include "server/stream/period_meter.h"

namespace mjpegd {

/// The raw frames that come on a connection, or in the body of a request.
class FrameInput {
 public:
  /// `meta` is for the frames that bring none of their own. If the options say that the frames are
  /// live and nobody states their rate, it is measured.
  FrameInput(Body& source, const InputOptions& options, const Service& service,
             std::optional<std::string> meta = {})
      : source_(&source),
        // JPEGs may also come one to a request, and then only a recording can measure their rate.
        reader_(options, service.hub.engine().limits, {.rate_guessed = !options.rate}),
        live_(options.live),
        time_for_a_frame_(service.idle_timeout),
        meta_(std::move(meta)) {}

  /// The next frame, or null at the end. One that has begun must be whole within the idle limit,
  /// since it holds memory meanwhile.
  Task<Result<std::shared_ptr<Frame>>> next();

  /// Gives the frame that it holds back to its pool, and expects another input of the same options.
  void restart() { reader_.restart(); }
  void read_from(Body& source) { source_ = &source; }

  [[nodiscard]] const FrameReader& reader() const { return reader_; }

 private:
  [[nodiscard]] Result<std::shared_ptr<Frame>> with_metadata(std::shared_ptr<Frame> frame) const;
  void measure_period(Frame& frame);

  Body* source_;
  FrameReader reader_;
  bool live_;
  std::chrono::seconds time_for_a_frame_;
  std::optional<std::string> meta_;
  PeriodMeter periods_;
  std::optional<std::int64_t> last_time_;
  bool paused_ = false;  ///< The last frame came after a long pause.
};

/// Has the connection's reading end as soon as its caller may no longer publish to the stream.
void end_with_right_to_publish(Connection& connection, const Service& service, const Caller& caller,
                               const std::string& stream);

/// Passes a connection's frames to the intake until they end. While the intake is full, it waits
/// for `room`, and it gives up once `goes_on` says no.
Task<Result<>> receive_frames(FrameInput& input, Intake& intake, Wakeup& room,
                              std::function<bool()> goes_on);

/// The same for a producer without a reply. It says how many frames there were.
Task<Result<std::uint64_t>> publish_frames(FrameInput& input, const Engine& engine,
                                           Publisher& publisher);

}  // namespace mjpegd
