#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/keys/input_format.h"

namespace mjpegd {

inline constexpr std::string_view kY4mMagic = "YUV4MPEG2 ";
inline constexpr std::string_view kY4mMarker = "FRAME";
/// With `markers`, this ends the input, for a sender that can't half-close.
inline constexpr std::string_view kEndMarker = "END\n";
inline constexpr std::size_t kMaxY4mLine = 65536;
/// A producer's time is at most this far from 0, so that the difference of two never overflows.
inline constexpr std::int64_t kMaxPts = 100'000'000'000'000'000;

struct Y4mHeader {
  InputOptions tags;
  bool alpha = false;           ///< A fourth plane follows the picture.
  bool like_gstreamer = false;  ///< The tags come in the order that only GStreamer writes.
};

/// `line` starts with kY4mMagic. Unknown tags are skipped.
Result<Y4mHeader> parse_y4m_header(std::string_view line);

/// What a frame's FRAME line says of it.
struct FrameMarker {
  std::optional<std::int64_t> pts;    ///< XPTS, in microseconds.
  std::optional<std::int64_t> bytes;  ///< XBYTES, the length of a JPEG.
  std::optional<std::string> meta;    ///< XMETA, which is the rest of the line. It is unchecked.
};

FrameMarker parse_frame_marker(std::string_view line);

/// How GStreamer writes the frames of a `tight` layout. It breaks the Y4M format by keeping the
/// padding that they have in memory: rows of a multiple of 4 bytes, and an even number of them for
/// 4:2:0.
FrameLayout gstreamer_layout(const PixelFormat& pixels, const FrameLayout& tight);

}  // namespace mjpegd
