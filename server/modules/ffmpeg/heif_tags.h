#pragma once

#include "server/files/byte_input.h"
#include "server/modules/ffmpeg/still_tags.h"

namespace mjpegd {

/// The tags of the main picture of an AVIF or HEIC, which older versions of FFmpeg ignore. Any
/// other input has none. It only peeks, and fails for a picture that is put together from others.
Result<StillTags> read_heif_tags(ByteInput& input);

}  // namespace mjpegd
