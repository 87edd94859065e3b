#pragma once

#include <cstdint>

#include "encoder/pixel_format.h"

namespace mjpegd {

enum class Coding : std::uint8_t { standard, compact };
enum class Sampling : std::uint8_t { source, yuv420, yuv422, yuv444, gray };

/// Never `source`. 4:1:1 becomes 4:2:2, which every decoder reads.
constexpr Sampling resolve_sampling(Sampling sampling, const PixelFormat& pixels) {
  if (sampling != Sampling::source) return sampling;
  if (pixels.family == PixelFormat::Family::gray) return Sampling::gray;
  if (pixels.family == PixelFormat::Family::rgb || pixels.chroma_shift_y > 0)
    return Sampling::yuv420;
  return pixels.chroma_shift_x > 0 ? Sampling::yuv422 : Sampling::yuv444;
}

/// Larger intervals could put the bytes of an end-of-image marker in the header.
inline constexpr int kMaxRestart = 0xFEFF;
inline constexpr std::int64_t kMaxBitrate = 1'000'000'000'000;

/// How to encode. A frame's bytes depend on these and on that frame alone.
struct Settings {
  int quality = 80;  ///< 1 to 100, on libjpeg's scale. With `bitrate`, only the first guess.
  Coding coding = Coding::standard;
  Sampling sampling = Sampling::source;
  int restart = 0;             ///< MCUs between restart markers, to kMaxRestart; 0 for none.
  std::int64_t bitrate = 0;    ///< Bits a second at the frame's rate, to kMaxBitrate; 0 for off.
  std::int64_t max_bytes = 0;  ///< A ceiling on each frame; 0 for off.

  bool operator==(const Settings&) const = default;
};

}  // namespace mjpegd
