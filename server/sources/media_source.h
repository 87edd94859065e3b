#pragma once

#include "server/sources/demuxer.h"
#include "server/sources/source.h"

namespace mjpegd {

/// The frames of anything that FFmpeg opens. JPEGs in it stay JPEGs.
OpenedSource open_media(MediaInput input, const SourceRequest& request);

}  // namespace mjpegd
