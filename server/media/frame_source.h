#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "encoder/frame.h"
#include "proto/input_format.h"

namespace mjpegd {

/// Asks blocking work to give up. Unlike a stop token, a signal handler may set it.
using StopFlag = std::atomic<bool>;

/// What work that was asked to stop fails with.
inline Error interruption() { return {Error::Code::io, "interrupted"}; }

/// Frames that are pulled, by calls that block.
class FrameSource {
 public:
  FrameSource() = default;
  FrameSource(const FrameSource&) = delete;
  FrameSource& operator=(const FrameSource&) = delete;
  virtual ~FrameSource() = default;

  /// The next frame, or null at the end.
  virtual Result<std::shared_ptr<Frame>> next() = 0;

  /// Starts again from the first frame.
  virtual Result<> rewind() = 0;

  /// Whether the frames exist already, so that they can be read at any speed and read again.
  [[nodiscard]] virtual bool recorded() const = 0;

  /// Whether frames may come before they are due, so that playing them takes pacing.
  [[nodiscard]] virtual bool runs_ahead() const { return recorded(); }

  /// Whether next() is likely to wait for a producer.
  [[nodiscard]] virtual bool starved() const { return !recorded(); }

  /// About the newest frame.
  [[nodiscard]] virtual Guesses guessed() const = 0;
};

/// Opens a file, a device, a URL, or `-` for standard input. Y4M, and raw frames if `options` has a
/// size, are read directly; all else goes through FFmpeg. `stop` must outlive the source.
Result<std::unique_ptr<FrameSource>> open_source(const std::string& location,
                                                 const InputOptions& options, const StopFlag& stop);

/// An endless moving picture.
std::unique_ptr<FrameSource> make_demo_source();

}  // namespace mjpegd
