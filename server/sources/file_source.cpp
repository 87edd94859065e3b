// Files, pipes and standard input.

#include <fmt/core.h>
#include <sys/stat.h>

#include "proto/jpeg_reader.h"
#include "proto/y4m.h"
#include "server/files/file.h"
#include "server/log/log.h"
#include "server/sources/media_source.h"
#include "server/sources/probe.h"
#include "server/sources/reader_source.h"

namespace mjpegd {

bool is_file(const std::string& location) {
  struct stat status{};
  return location == "-" || stat(location.c_str(), &status) == 0;
}

/// Y4M, JPEGs, and raw frames if the options have a size, are read directly. All else goes through
/// FFmpeg.
OpenedSource open_file(const SourceRequest& request) {
  const std::string& location = request.location;
  Result<std::unique_ptr<InputFile>> opened = InputFile::open(location, request.stop);
  if (!opened) return opened.error();
  std::unique_ptr<InputFile> file = std::move(*opened);

  const bool container = file->finite() && (request.options.size || request.options.jpeg) &&
                         is_container_file(location);
  if (request.options.size && !request.options.jpeg) {
    if (!container) return make_raw_source(std::move(file), request);
    log::warn(fmt::format("{} is not raw frames, so its own size holds", location));
  }
  const Result<std::string_view> start = file->peek(kY4mMagic.size());
  if (!start) return start.error();
  if (kY4mMagic.starts_with(*start)) return make_raw_source(std::move(file), request);
  const bool jpegs =
      starts_as_jpegs(*start).value_or(false) || (request.options.jpeg && !container);
  if (jpegs && !is_unusual_jpeg(*file)) return make_jpeg_source(std::move(file), request);

  if (!file->finite())
    return open_media(
        {.url = "pipe:", .demuxer = jpegs ? "jpeg_pipe" : "", .bytes = std::move(file)}, request);
  // Given the name, FFmpeg can seek. The prefix keeps it from taking a colon for a protocol, and
  // the option from taking a percent sign for a pattern.
  return open_media({.url = "file:" + (location == "-" ? "/dev/stdin" : location),
                     .options = {{"pattern_type", "none"}}},
                    request);
}

}  // namespace mjpegd
