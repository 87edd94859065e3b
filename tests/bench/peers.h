#pragma once

#include <optional>

#include "tests/bench/clip.h"

namespace mjpegd::bench {

/// On one thread, with its accurate DCT.
Entrant libjpeg_turbo(const Clip& clip, int quality);

/// FFmpeg's own encoder on one thread, with standard Huffman tables, at the quantizer that comes
/// nearest to `bytes` a frame. Nothing if this was built without it.
std::optional<Entrant> ffmpeg_mjpeg(const Clip& clip, std::size_t bytes);

}  // namespace mjpegd::bench
