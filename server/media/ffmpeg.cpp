#include "server/media/ffmpeg.h"

#include <fmt/core.h>
#include <array>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <mutex>

#include "server/log/log.h"

extern "C" {
#include <libavdevice/avdevice.h>
#include <libavutil/pixdesc.h>
}

namespace mjpegd {
namespace {

thread_local int errors_logged = 0;

void forward_to_log(void* /*context*/, int level, const char* format, va_list arguments) {
  if (level <= AV_LOG_ERROR) errors_logged = errors_logged % INT_MAX + 1;
  if (level > AV_LOG_WARNING) return;
  std::array<char, 1024> text{};
  const int length = std::vsnprintf(text.data(), text.size(), format, arguments);
  // A URL that is cut short may have lost the @ by which its password is known.
  if (length <= 0 || length >= std::ssize(text)) return;
  std::string_view lines = text.data();
  log::debug(fmt::format("FFmpeg: {}", take_until(lines, '\n')));
}

}  // namespace

void start_ffmpeg() {
  static std::once_flag started;
  std::call_once(started, [] {
    av_log_set_callback(forward_to_log);
    avformat_network_init();
    avdevice_register_all();
  });
}

void free_muxer(AVFormatContext** muxer) {
  avio_closep(&(*muxer)->pb);
  avformat_free_context(*muxer);
}

std::string ffmpeg_name(const PixelFormat& pixels) {
  for (const Field& spelling : split_fields(fmt::format("{} {}", pixels.name, pixels.aliases))) {
    if (av_get_pix_fmt(spelling.key.c_str()) != AV_PIX_FMT_NONE) return spelling.key;
  }
  return std::string(pixels.name);
}

int ffmpeg_error_count() { return errors_logged; }

Error ffmpeg_error(std::string_view what, int result) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> reason{};
  av_strerror(result, reason.data(), reason.size());
  return {Error::Code::io, fmt::format("{}: {}", what, reason.data())};
}

}  // namespace mjpegd
