#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "proto/input_format.h"

namespace mjpegd {

inline constexpr std::string_view kY4mMagic = "YUV4MPEG2 ";
inline constexpr std::string_view kY4mMarker = "FRAME";
inline constexpr std::size_t kMaxY4mLine = 65536;

struct Y4mHeader {
  InputOptions tags;
  bool alpha = false;           ///< A fourth plane follows the picture.
  bool like_gstreamer = false;  ///< The tags come in the order that only GStreamer writes.
};

/// `line` starts with kY4mMagic. Unknown tags are skipped.
Result<Y4mHeader> parse_y4m_header(std::string_view line);

/// The XPTS of a frame's marker line, in microseconds.
std::optional<std::int64_t> parse_y4m_pts(std::string_view line);

/// How GStreamer writes the frames of a `tight` layout. Against the format, it keeps the padding
/// that they have in memory: rows of a multiple of 4 bytes, and an even number of them for 4:2:0.
FrameLayout gstreamer_layout(const PixelFormat& pixels, const FrameLayout& tight);

}  // namespace mjpegd
