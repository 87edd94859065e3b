#pragma once

#include <memory>
#include <string>

#include "server/media/file.h"
#include "server/media/frame_source.h"

namespace mjpegd {

struct MediaInput {
  std::string url;
  bool camera = false;  ///< `url` is a V4L2 device: size, format and rate choose its mode.
  std::unique_ptr<InputFile> pipe;  ///< If set, it is read in place of `url`.
};

/// Whether both the name and the first bytes of a file show it to be one of FFmpeg's containers.
bool is_container_file(const std::string& path);

/// The best video stream of anything that libavformat opens.
Result<std::unique_ptr<FrameSource>> open_decoder(MediaInput input, const InputOptions& options,
                                                  const StopFlag& stop);

}  // namespace mjpegd
