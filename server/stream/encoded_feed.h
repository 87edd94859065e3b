#pragma once

#include <functional>
#include <optional>

#include "engine/encoder.h"
#include "engine/frame_gate.h"
#include "server/log/loss_log.h"
#include "server/stream/channel.h"
#include "server/stream/stream_context.h"

namespace mjpegd {

/// Feeds a rendition whose frames are on this node. It keeps the newest frame, encodes it when it
/// is asked to, and counts what becomes of each. For one thread at a time.
class EncodedFeed : NoCopy {
 public:
  using Clock = std::chrono::steady_clock;

  /// Why encode() is called.
  enum class Occasion : std::uint8_t {
    arrival,  ///< The frame has just come.
    request,  ///< Somebody is waiting for a first picture, which no ceiling may hold back.
    routine,
  };

  /// `context` must outlive it. `on_ready` is as for an Encoder.
  EncodedFeed(StreamContext& context, std::function<void()> on_ready);
  /// Frames that are still in flight count as dropped.
  ~EncodedFeed();

  void set_newest(std::shared_ptr<PreparedFrame> frame, Clock::time_point now);

  /// The frames in flight will still finish, but only for outputs.
  void expire();
  /// Has the newest frame encoded once more, after those in flight.
  void encode_again();
  /// Counts the newest frame as dropped, in place of encoding it.
  void refuse_newest();

  /// Starts on the newest frame if it is pending, unless `fps` or `idle_fps` holds it back.
  void encode(const std::shared_ptr<const Plan>& plan, Priority priority, Occasion occasion,
              Clock::time_point now);

  std::optional<Message> try_pop(Clock::time_point now);

  [[nodiscard]] const PreparedFrame& newest() const { return *newest_; }
  /// Whether the newest frame has yet to go to the encoder.
  [[nodiscard]] bool pending() const { return pending_ != Pending::no; }
  [[nodiscard]] bool busy() const { return !encoder_.empty(); }

 private:
  enum class Pending : std::uint8_t { no, first_time, again };

  struct Tag {
    std::uint32_t generation = 0;
    bool first_time = false;
    bool recorded = false;
    bool timed = false;  ///< It was begun on arrival, so its delay is the encoder's.
    bool idle = false;
    std::shared_ptr<const Plan> plan;
  };

  void count(const Encoder::Outcome& outcome, const Tag& tag);
  void count_dropped(std::uint64_t frames);

  StreamCounters& counters_;
  log::LossLog losses_;
  Encoder encoder_;
  FrameGate gate_;
  std::shared_ptr<PreparedFrame> newest_;
  Clock::time_point arrived_;
  Pending pending_ = Pending::no;
  std::uint32_t generation_ = 0;  ///< Rises at each expire().
  std::uint64_t new_frames_in_flight_ = 0;
};

}  // namespace mjpegd
