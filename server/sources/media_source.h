#pragma once

#include "server/sources/demuxer.h"
#include "server/sources/source.h"

namespace mjpegd {

/// The frames of anything that FFmpeg opens. JPEGs in it stay JPEGs.
/// Where FFmpeg opens a file by its name, `file` is the same one, to peek at.
OpenedSource open_media(MediaInput input, const SourceRequest& request, ByteInput* file = nullptr);

}  // namespace mjpegd
