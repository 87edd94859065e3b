#pragma once

#include <string>
#include <string_view>

#include "server/files/byte_input.h"

namespace mjpegd {

/// What a server has answered with.
struct Contents {
  bool jpegs = false;   ///< Bare, or with text between them.
  std::string demuxer;  ///< Otherwise FFmpeg's name for it, if its first bytes tell.
};

/// It goes by the bytes, and waits for no more of them than it needs. `content_type` only settles a
/// doubt.
Result<Contents> probe_contents(ByteInput& input, std::string_view content_type);

/// FFmpeg's name for the kind of list that these first bytes start, which is `hls` or `concat`.
/// Empty if they start none.
std::string list_format(std::string_view start);

/// Whether it starts with a JPEG of a kind that only FFmpeg decodes, such as CMYK.
bool is_unusual_jpeg(ByteInput& input);

/// Whether both the name and the first bytes of a file show it to be one of FFmpeg's containers.
bool is_container_file(const std::string& path);

}  // namespace mjpegd
