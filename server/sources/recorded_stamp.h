#pragma once

#include <optional>

#include "server/sources/source.h"

namespace mjpegd {

/// Checks the producer's times and the metadata with which a file's frames were recorded. Other
/// sources have none, so that no camera or server can put metadata into a stream.
class RecordedStamps {
 public:
  explicit RecordedStamps(const Locator& location)
      : of_file_(!location.is_url() || is_file(location)) {}

  /// Of its newest frame. Metadata that is not JSON gives an error of `one_frame`.
  [[nodiscard]] Result<std::optional<FrameStamp>> of(const FrameSource& source) const;

 private:
  bool of_file_;
};

}  // namespace mjpegd
