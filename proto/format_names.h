#pragma once

// Well-known formats, told by their first bytes, so that a refusal can name them.

#include <cstddef>
#include <string_view>

namespace mjpegd {

/// This many bytes are enough to tell any of them.
inline constexpr std::size_t kFormatSignatureBytes = 12;

/// Such as "PNG" or "HEIC". It is empty for JPEG, for video, and for what is not known.
std::string_view picture_format_name(std::string_view start);

/// The same, but it also knows containers of video, and archives.
std::string_view file_format_name(std::string_view start);

}  // namespace mjpegd
