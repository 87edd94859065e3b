#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "encoder/base/frame_limits.h"
#include "encoder/base/locator.h"
#include "engine/keys/input_format.h"
#include "server/files/stop_flag.h"
#include "server/sources/source_trust.h"
#include "server/sources/v4l2/camera_controls.h"

namespace mjpegd {

/// How long a source on the network may take to open, and then to send anything.
inline constexpr std::chrono::seconds kSourcePatience{10};

/// For a source that states no rate.
inline constexpr Ratio kGuessedRate = {25, 1};

/// Frames that are pulled, by calls that block.
class FrameSource : NoCopy {
 public:
  virtual ~FrameSource() = default;

  /// The next frame, or null at the end. After an error of `one_frame`, it goes on.
  virtual Result<std::shared_ptr<Frame>> next() = 0;

  /// Starts again from the first frame.
  virtual Result<> rewind() = 0;

  /// Lets it leave out frames whose `pts` is earlier, if that saves time.
  virtual void seek(std::int64_t /*pts*/) {}

  /// Whether the frames exist already, so that they can be read at any speed and read again.
  [[nodiscard]] virtual bool recorded() const = 0;

  /// Whether frames may come before they are due, so that playing them takes pacing.
  [[nodiscard]] virtual bool runs_ahead() const { return recorded(); }

  /// Whether next() is likely to wait for a producer.
  [[nodiscard]] virtual bool starved() const { return !recorded(); }

  /// Fails if frames that it has mapped may have been spoilt since.
  [[nodiscard]] virtual Result<> check_mapped() const { return {}; }

  /// What had to be guessed about the newest frame's format.
  [[nodiscard]] virtual Guesses guessed() const { return {}; }

  /// What the newest frame's stamp comment says, unchecked. Use it through RecordedStamps.
  [[nodiscard]] virtual std::optional<FrameStamp> stamp_comment() const { return {}; }
};

struct SourceRequest {
  Locator location;  ///< A file, a device, a URL, or `-` for standard input.
  InputOptions options;
  const StopFlag& stop;  ///< It must outlive the source.
  FrameLimits limits;
  SourceTrust trust;

  /// Frames may be mapped from a file. Then nothing that is made of them counts before
  /// check_mapped().
  bool maps = false;
  // Only the daemon sets these.
  std::shared_ptr<v4l2::CameraControls> controls;
  std::function<bool()> wanted;  ///< Whether anybody is waiting for frames.
  std::string stream;            ///< Its name, for advice in errors.
};

using OpenedSource = Result<std::unique_ptr<FrameSource>>;

/// Opens it as the first kind in the table of sources that takes its location.
OpenedSource open_source(const SourceRequest& request);

/// Fails if the source could never be opened, as when it needs a module that is missing. It asks no
/// server, so what an HTTP camera needs is not known yet.
Result<> check_source(const SourceRequest& request);

// Each kind has a file of its own.
bool is_camera(const Locator& location);
OpenedSource open_camera(const SourceRequest& request);
bool is_file(const Locator& location);
OpenedSource open_file(const SourceRequest& request);
Result<> check_file(const SourceRequest& request);
/// A URL whose server answers with one stream of bytes: HTTP, or a bare socket.
bool is_byte_url(const Locator& location);
OpenedSource open_byte_url(const SourceRequest& request);
Result<> check_byte_url(const SourceRequest& request);
OpenedSource open_url(const SourceRequest& request);
Result<> check_url(const SourceRequest& request);

/// An endless moving picture. It has no location, and so no row in the table.
OpenedSource open_demo(const SourceRequest& request);

}  // namespace mjpegd
