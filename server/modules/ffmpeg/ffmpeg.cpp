#include "server/modules/ffmpeg/ffmpeg.h"

#include <array>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <mutex>

#include "backends/module_loader.h"
#include "server/log/log.h"
#include "server/modules/ffmpeg/entries.h"

extern "C" {
#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>
}

namespace mjpegd {
namespace {

thread_local int errors_logged = 0;

/// Whether a format of printf's takes any argument that is not a number.
bool takes_text(std::string_view format) {
  for (take_until(format, '%'); !format.empty(); take_until(format, '%')) {
    const std::size_t kind = format.find_first_not_of("0123456789 #'*+-.hjlLtz");
    if (kind == std::string_view::npos || format[kind] == 's' || format[kind] == 'c') return true;
    format.remove_prefix(kind + 1);
  }
  return false;
}

void forward_to_log(void* /*context*/, int level, const char* format, va_list arguments) {
  if (level <= AV_LOG_ERROR) errors_logged = errors_logged % INT_MAX + 1;
  if (level > AV_LOG_WARNING) return;
  // Any text that FFmpeg fills in may be a part of a URL, so such a line keeps its blanks.
  std::string_view lines = format;
  std::array<char, 1024> text{};
  if (!takes_text(format) && std::vsnprintf(text.data(), text.size(), format, arguments) > 0)
    lines = text.data();
  log::debug("FFmpeg: {}", take_until(lines, '\n'));
}

constexpr FfmpegModule kFfmpeg = {.open_media = open_media_source,
                                  .open_url = open_ffmpeg_url,
                                  .make_socket_fetcher = make_ffmpeg_fetcher,
                                  .protocol_options = protocol_options,
                                  .probe_format = probe_format,
                                  .is_container = is_container,
                                  .make_container_writer = make_container_writer,
                                  .remux = remux,
                                  .open_indexed = open_indexed,
                                  .make_deinterlacer = make_deinterlacer,
                                  .make_tone_mapper = make_tone_mapper,
                                  .make_rgb_converter = make_rgb_converter};

const void* start_module() {
  static std::once_flag started;
  std::call_once(started, [] {
    av_log_set_callback(forward_to_log);
    avformat_network_init();
  });
  return &kFfmpeg;
}

}  // namespace

extern "C"
    [[gnu::visibility("default")]] const ModuleEntry mjpegd_module = {kServerDigest, start_module};

void free_muxer(AVFormatContext** muxer) {
  avio_closep(&(*muxer)->pb);
  avformat_free_context(*muxer);
}

void free_callback_io(AVIOContext** io) {
  av_freep(static_cast<void*>(&(*io)->buffer));
  avio_context_free(io);
}

std::string ffmpeg_name(const PixelFormat& pixels) {
  for (const Field& spelling : split_fields(fmt::format("{} {}", pixels.name, pixels.aliases))) {
    if (av_get_pix_fmt(spelling.key.c_str()) != AV_PIX_FMT_NONE) return spelling.key;
  }
  return std::string(pixels.name);
}

void copy_planes(const AVFrame& picture, Frame& frame) {
  for (int p = 0; p < frame.layout.plane_count; ++p) {
    const FrameLayout::Plane& plane = frame.layout.planes[p];
    av_image_copy_plane(frame.bytes.data() + plane.offset, static_cast<int>(plane.stride),
                        picture.data[p], picture.linesize[p], static_cast<int>(plane.row_bytes),
                        plane.rows);
  }
}

// FFmpeg 6.1 moved these into the flags.
#ifdef AV_FRAME_FLAG_INTERLACED
Interlacing interlacing_of(const AVFrame& picture) {
  if ((picture.flags & AV_FRAME_FLAG_INTERLACED) == 0) return Interlacing::none;
  return (picture.flags & AV_FRAME_FLAG_TOP_FIELD_FIRST) != 0 ? Interlacing::top_field_first
                                                              : Interlacing::bottom_field_first;
}

void set_interlacing(AVFrame& picture, Interlacing interlacing) {
  if (interlacing != Interlacing::none) picture.flags |= AV_FRAME_FLAG_INTERLACED;
  if (interlacing == Interlacing::top_field_first) picture.flags |= AV_FRAME_FLAG_TOP_FIELD_FIRST;
}
#else
Interlacing interlacing_of(const AVFrame& picture) {
  if (picture.interlaced_frame == 0) return Interlacing::none;
  return picture.top_field_first != 0 ? Interlacing::top_field_first
                                      : Interlacing::bottom_field_first;
}

void set_interlacing(AVFrame& picture, Interlacing interlacing) {
  picture.interlaced_frame = interlacing != Interlacing::none ? 1 : 0;
  picture.top_field_first = interlacing == Interlacing::top_field_first ? 1 : 0;
}
#endif

int ffmpeg_error_count() { return errors_logged; }

std::string ffmpeg_reason(int result) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> reason{};
  av_strerror(result, reason.data(), reason.size());
  return reason.data();
}

Error ffmpeg_error(std::string_view what, int result) {
  return errors::io("{}: {}", what, ffmpeg_reason(result));
}

}  // namespace mjpegd
