#pragma once

#include <any>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>

#include "engine/encode_job.h"

namespace mjpegd {

/// Makes packets of prepared frames, several at a time. Each frame that is pushed gives exactly one
/// outcome, and keeps the plan that it was pushed with. Thread-safe.
class Encoder : NoCopy {
 public:
  struct Setup {
    ClockFace clock;
    /// How many frames may wait; past that, the oldest is dropped. Without it none is, and the
    /// caller must bound how many it pushes.
    std::optional<std::size_t> queue_limit;
    /// A frame with the content and the plan of the one before gets that one's bytes.
    bool repeats = false;
    /// The parts of a frame that are as in an earlier one may get that one's coded bits.
    bool reuses = true;
    bool keeps_input = false;  ///< Sets Outcome::input.
    /// Runs on a worker when there may be an outcome to pop. It must not block, and it may run
    /// after the encoder is gone, since destruction waits for nothing.
    std::function<void()> on_ready = [] {};
  };

  struct Outcome {
    enum class Kind : std::uint8_t { encoded, repeated, passed, dropped, failed };

    Kind kind = Kind::encoded;
    std::any tag;
    Result<Packet> packet;  ///< An error if the frame was dropped, or failed.
    Settings settings;
    std::shared_ptr<const Frame> input;  ///< The frame after filtering and reshaping.
  };

  Encoder(const Engine& engine, Setup setup);

  /// An outcome may be ready when this returns, without a call of `on_ready`.
  void push(EncodeJob job, std::any tag = {});

  /// Outcomes come in the order of their frames, except that a drop is told at once. A frame keeps
  /// its place until it is popped, so a consumer that falls behind holds up the encoder.
  std::optional<Outcome> try_pop();

  /// Frees the packet that it keeps for repeats.
  void forget_last_packet();

  /// Whether every frame's outcome has been popped.
  [[nodiscard]] bool empty() const;

 private:
  class State;
  std::shared_ptr<State> state_;  ///< Shared with the jobs in flight.
};

}  // namespace mjpegd
