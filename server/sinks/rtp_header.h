#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace mjpegd {

/// The JPEG with a header that FFmpeg's RTP muxer reads rightly. That muxer takes the first
/// quantization table for the luma's, and looks for markers even inside other segments. Nothing
/// unless the JPEG has three components, and tables of 8 bits of which the chroma shares one.
std::optional<std::string> with_rtp_header(std::string_view jpeg);

}  // namespace mjpegd
