// Files, pipes and standard input.

#include <sys/stat.h>

#include <filesystem>

#include "proto/jpeg_reader.h"
#include "proto/y4m.h"
#include "server/files/file.h"
#include "server/log/log.h"
#include "server/modules/modules.h"
#include "server/sources/media_source.h"
#include "server/sources/probe.h"
#include "server/sources/reader_source.h"

namespace mjpegd {
namespace {

/// Nothing if there is no such file. As in FFmpeg, a path may have file: before it.
std::optional<std::string> existing_path(const Locator& location) {
  constexpr std::string_view kPrefix = "file:";
  const std::string& text = location.in_full();
  struct stat status{};
  if (text == "-" || stat(text.c_str(), &status) == 0) return text;
  if (text.starts_with(kPrefix) && stat(text.c_str() + kPrefix.size(), &status) == 0)
    return text.substr(kPrefix.size());
  return {};
}

}  // namespace

bool is_file(const Locator& location) { return existing_path(location).has_value(); }

/// A pipe is not read here, since its bytes would be gone.
Result<> check_file(const SourceRequest& request) {
  const std::string path = existing_path(request.location).value_or("");
  if (std::error_code missing; !std::filesystem::is_regular_file(path, missing)) return {};
  const std::string_view format = well_known_format(path);
  if (format.empty() || (request.options.size && !is_container_file(path))) return {};
  const Result<const FfmpegModule*> ffmpeg = load_ffmpeg(fmt::format("reading {}", format));
  return ffmpeg ? Result<>() : ffmpeg.error();
}

/// Y4M, JPEGs, and raw frames if the options have a size, are read directly. All else goes through
/// FFmpeg.
OpenedSource open_file(const SourceRequest& request) {
  const std::string location = existing_path(request.location).value_or(request.location.in_full());
  std::unique_ptr<InputFile> file = TRY(InputFile::open(location, request.stop));

  const auto is_container = [&] { return file->finite() && is_container_file(location); };
  if (request.options.size && !request.options.jpeg) {
    if (!is_container()) return make_raw_source(std::move(file), request);
    log::warn("{} is not raw frames, so its own size holds", location);
  }
  const std::string_view start = TRY(file->peek(kY4mMagic.size()));
  if (kY4mMagic.starts_with(start)) return make_raw_source(std::move(file), request);
  const bool jpegs =
      starts_as_jpegs(start).value_or(false) || (request.options.jpeg && !is_container());
  if (jpegs && !is_unusual_jpeg(*file)) return make_jpeg_source(std::move(file), request);

  if (!file->finite()) {
    return open_media({.origin = MediaInput::Origin::pipe,
                       .location = Locator("pipe:"),
                       .demuxer = jpegs ? "jpeg_pipe" : "",
                       .answer = {.body = std::move(file)}},
                      request);
  }
  // The prefix keeps FFmpeg from taking a colon for a protocol.
  const std::string url = "file:" + (location == "-" ? "/dev/stdin" : location);
  MediaInput input = {.location = Locator(url),
                      .demuxer = list_format(start),
                      .options = {{"protocol_whitelist", "file"}}};
  if (input.demuxer.empty()) {
    // Given the name, FFmpeg can seek. It must not take a percent sign for a pattern.
    input.options.push_back({"pattern_type", "none"});
  } else {
    input.answer = {.body = std::move(file), .url = url};
  }
  return open_media(std::move(input), request, file.get());
}

}  // namespace mjpegd
