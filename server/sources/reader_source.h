#pragma once

#include <memory>

#include "server/files/byte_input.h"
#include "server/sources/source.h"

namespace mjpegd {

/// Y4M or raw frames, read straight into the pool.
std::unique_ptr<FrameSource> make_raw_source(std::unique_ptr<ByteInput> input,
                                             const SourceRequest& request);

/// The JPEGs in an input, whatever lies between them. They have no timestamps.
std::unique_ptr<FrameSource> make_jpeg_source(std::unique_ptr<ByteInput> input,
                                              const SourceRequest& request);

}  // namespace mjpegd
