#pragma once

#include <string>
#include <string_view>

#include "server/files/byte_input.h"

namespace mjpegd {

inline constexpr std::string_view kPlaylistStart = "#EXTM3U";

/// What a server has answered with.
struct Contents {
  bool jpegs = false;  ///< Bare, or with text between them.
  bool y4m = false;
  std::string demuxer;  ///< Otherwise FFmpeg's name for it, if its first bytes tell.
};

/// Tells what an answer holds by its bytes, and waits for no more of them than it needs.
/// `content_type` only settles a doubt.
Result<Contents> probe_contents(ByteInput& input, std::string_view content_type);

/// FFmpeg's name for the kind of list that these first bytes start, which is `hls` or `concat`.
/// Empty if they start none.
std::string list_format(std::string_view start);

/// Whether it starts with a JPEG of a kind that only FFmpeg decodes, such as CMYK.
bool is_unusual_jpeg(ByteInput& input);

/// Whether both the name and the first bytes of a file show it to be one of FFmpeg's containers.
/// Without the FFmpeg module, it knows only the usual containers.
bool is_container_file(const std::string& path);

/// The name of a file's format, if its first bytes are those of a well-known container or picture
/// that is not JPEG. Otherwise it is empty.
std::string_view well_known_format(const std::string& path);

}  // namespace mjpegd
