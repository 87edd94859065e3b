#pragma once

#include <memory>
#include <string>

#include "proto/text.h"
#include "server/files/file.h"
#include "server/sources/source.h"

namespace mjpegd {

struct MediaInput {
  std::string url;
  const char* demuxer = nullptr;  ///< Null to go by the contents.
  Fields demuxer_options;
  std::unique_ptr<InputFile> pipe;  ///< If set, it is read in place of `url`.
};

/// Whether both the name and the first bytes of a file show it to be one of FFmpeg's containers.
bool is_container_file(const std::string& path);

/// The best video stream of anything that libavformat opens.
OpenedSource open_decoder(MediaInput input, const SourceRequest& request);

}  // namespace mjpegd
