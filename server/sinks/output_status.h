#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "encoder/base/text.h"

namespace mjpegd {

struct OutputStatus {
  std::string stream;
  std::string url;  ///< Without its secrets.
  Fields keys;      ///< Its own.
  std::uint64_t frames_written = 0;
  std::uint64_t frames_dropped = 0;
  std::string error;  ///< Why it is failing, with the cure. Empty if it is not.
  std::string cause;  ///< The cause alone, in a few words, such as "permission denied".
  std::optional<std::chrono::system_clock::time_point> failing_since;
  /// Whether it waits for a movement or a trigger. It is not set for one that always writes.
  std::optional<bool> waiting;
  double seconds_held = 0;  ///< Of frames that it has ready for the next occasion.

  /// Who may play its files: "admin" or "view". It is empty if it writes none.
  std::string playback;

  /// Whether it has written a frame or has no occasion to, and is not failing now.
  [[nodiscard]] bool up() const {
    return (frames_written > 0 || waiting.has_value()) && error.empty();
  }
};

}  // namespace mjpegd
