#include "backends/module_loader.h"
#include "server/modules/ffmpeg/entries.h"
#include "server/modules/ffmpeg/ffmpeg.h"

namespace mjpegd {
namespace {

constexpr FfmpegModule kFfmpeg = {.open_media = open_media_source,
                                  .open_url = open_ffmpeg_url,
                                  .make_socket_fetcher = make_ffmpeg_fetcher,
                                  .protocol_options = protocol_options,
                                  .probe_format = probe_format,
                                  .is_container = is_container,
                                  .make_container_writer = make_container_writer,
                                  .remux = remux,
                                  .make_deinterlacer = make_deinterlacer,
                                  .make_tone_mapper = make_tone_mapper,
                                  .make_rgb_converter = make_rgb_converter};

const void* start_module() {
  start_ffmpeg();
  return &kFfmpeg;
}

}  // namespace

extern "C"
    [[gnu::visibility("default")]] const ModuleEntry mjpegd_module = {kServerDigest, start_module};

}  // namespace mjpegd
