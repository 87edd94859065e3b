#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/keys/recipe_patch.h"
#include "server/stream/counters.h"

namespace mjpegd {

struct RenditionStatus {
  RecipePatch keys;        ///< How it differs from its stream's recipe.
  int rung = 0;            ///< How far down the ladder of `adapt` it is from there.
  bool patchable = false;  ///< It is coded for viewers of patches.
  std::size_t viewers = 0;
  double frames_per_second = 0;
  double bits_per_second = 0;
  std::string error;  ///< Why the last frame could not be encoded.
  /// Its keys have been found to suit a frame, so its size holds whatever the stream's becomes.
  bool approved = false;
  bool only_links = false;  ///< All its readers came by links.
};

struct StreamStatus {
  std::string name;
  bool live = false;
  bool held = false;      ///< A second producer would be refused.
  bool standby = false;   ///< Its producer has been told that nobody wants its frames.
  bool waking = false;    ///< It has been asked for frames, and has sent none since.
  bool resident = false;  ///< Its producer is a source of the daemon's own.
  bool still = false;     ///< The newest frame is the only one that its publisher has sent.
  std::uint64_t next_sequence = 0;
  std::optional<Size> size;  ///< Of the newest frame upright, here or on another node.
  std::optional<std::chrono::milliseconds> age;  ///< Of the newest frame, if it is still here.
  std::optional<FrameFormat>
      format;  ///< Of the newest frame as it came, at its measured rate if it states none.
  bool passthrough = false;    ///< Its own rendition is the producer's JPEGs.
  std::optional<bool> moving;  ///< It is measured only for the keys that need it.
  Guesses guessed;
  Recipe recipe;
  Recipe configured;  ///< It is the recipe without what PATCH has changed, but for the mask.
  std::uint64_t frames_in = 0;
  double frames_per_second = 0;
  double bits_sent_per_second = 0;
  std::string error;     ///< What stopped the producer.
  std::string producer;  ///< The one that sends, or did last.
  std::string reason;    ///< Why it is not live.
  std::optional<std::chrono::system_clock::time_point> last_live;  ///< When its last frame came.
  bool has_controls = false;
  int quality = 0;  ///< The recipe's, or that of a camera whose tables are kept.
  StreamCounters::Counts counts;
  std::vector<RenditionStatus> renditions;  ///< The stream's own comes first.

  [[nodiscard]] std::size_t viewers() const {
    std::size_t total = 0;
    for (const RenditionStatus& rendition : renditions) total += rendition.viewers;
    return total;
  }
};

}  // namespace mjpegd
