#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "encoder/base/text.h"
#include "server/sources/fetcher.h"
#include "server/sources/source.h"

namespace mjpegd {

/// What FFmpeg is to read.
struct MediaInput {
  enum class Origin : std::uint8_t { file, pipe, server };

  Origin origin = Origin::file;
  /// If it is empty, errors name nothing, and the caller says what failed.
  Locator location;
  std::string demuxer;  ///< Empty to go by the contents.
  Fields options;
  Fetcher::Answer answer;  ///< If it has a body, that is read in place of `location`.
  std::shared_ptr<Fetcher>
      fetcher;  ///< For a server, it gets other ranges and a playlist's entries.
};

/// The frames of anything that FFmpeg opens. JPEGs in it stay JPEGs. If FFmpeg opens a file by its
/// name, `file` is the same one, to peek at.
OpenedSource open_media(MediaInput input, const SourceRequest& request, ByteInput* file = nullptr);

}  // namespace mjpegd
