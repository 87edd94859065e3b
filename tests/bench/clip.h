#pragma once

#include <string>
#include <vector>

#include "tests/bench/race.h"
#include "tests/support/frames.h"

namespace mjpegd::bench {

using Clip = std::vector<std::shared_ptr<const Frame>>;

inline constexpr Settings kUsual = {.quality = 75};

/// The first eight frames of a Y4M file as 8-bit 4:2:0, taken to be full-range BT.601 so that no
/// peer has to convert. With no path, a synthetic 1080p scene. Throws std::runtime_error.
Clip load_clip(const std::string& path);

/// The same pictures in another format, tiled or cropped to its size.
Clip recast(const Clip& clip, const FrameFormat& format);

/// Encodes the clip `passes` times with so many frames in flight; by default, the back end's depth.
Entrant encoding(std::string name, Backend& backend, Clip clip, const Settings& settings = kUsual,
                 int in_flight = 0, int passes = 1);

/// Throws std::runtime_error.
std::unique_ptr<Backend> open_backend(const std::string& name, int threads);

}  // namespace mjpegd::bench
