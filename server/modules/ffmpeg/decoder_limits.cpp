#include "server/modules/ffmpeg/decoder_limits.h"

#include <algorithm>
#include <vector>

extern "C" {
#include <libavutil/imgutils.h>
}

namespace mjpegd {
namespace {

/// A picture has more slots for buffers than it has planes, and FFmpeg frees them all together.
bool attach(MemoryClaim claim, AVFrame& picture) {
  auto charge = std::make_unique<MemoryClaim>(std::move(claim));
  AVBufferRef** slot = std::ranges::find(picture.buf, nullptr);
  if (slot == std::end(picture.buf)) return false;
  const auto release = [](void* opaque, std::uint8_t*) {
    delete static_cast<MemoryClaim*>(opaque);
  };
  *slot = av_buffer_create(nullptr, 0, release, charge.get(), 0);
  if (*slot != nullptr) std::ignore = charge.release();
  return *slot != nullptr;
}

}  // namespace

int DecoderLimits::find_stream_info(AVFormatContext& demuxer) const {
  // FFmpeg counts a row's padding too, and its own decoders of a probe take no other limit.
  constexpr std::int64_t kRowPadding = std::int64_t{64} * kMaxSide;
  std::int64_t pixels = limits_.max_pixels;
  if (limits_.memory)
    pixels = std::min<std::int64_t>(pixels, limits_.memory->ceiling(kNewcomerPriority) / 3);
  std::vector<AVDictionary*> options(demuxer.nb_streams);
  for (AVDictionary*& one : options) av_dict_set_int(&one, "max_pixels", pixels + kRowPadding, 0);
  const int result =
      avformat_find_stream_info(&demuxer, options.empty() ? nullptr : options.data());
  for (AVDictionary*& one : options) av_dict_free(&one);
  return result;
}

Result<> DecoderLimits::apply_to(AVCodecContext& codec) {
  const std::scoped_lock lock(mutex_);
  refusal_.reset();
  codec.opaque = this;
  codec.get_buffer2 = allocate_picture;
  return limits_.check_pixels({codec.width, codec.height});
}

std::optional<Error> DecoderLimits::refusal() const {
  const std::scoped_lock lock(mutex_);
  return refusal_;
}

/// FFmpeg frees the planes of a picture that fails.
int DecoderLimits::allocate_picture(AVCodecContext* codec, AVFrame* picture, int flags) noexcept
    try {
  auto& self = *static_cast<DecoderLimits*>(codec->opaque);
  const int bytes =
      av_image_get_buffer_size(AVPixelFormat(picture->format), picture->width, picture->height, 1);
  Result<MemoryClaim> claim = self.claim(*codec, std::max(bytes, 0));
  const int result = claim ? avcodec_default_get_buffer2(codec, picture, flags) : AVERROR(ENOMEM);
  if (result < 0 || !self.limits_.memory) return result;
  return attach(std::move(*claim), *picture) ? 0 : AVERROR(ENOMEM);
} catch (const std::bad_alloc&) {
  return AVERROR(ENOMEM);
}

Result<MemoryClaim> DecoderLimits::claim(const AVCodecContext& codec, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const Result<> allowed =
      limits_.check({.width = codec.width, .height = codec.height}, {.bytes = bytes});
  const Priority priority = pictures_ == 0 ? kNewcomerPriority : Priority::recording;
  Result<MemoryClaim> taken =
      allowed ? MemoryClaim::take(limits_.memory, bytes, priority) : allowed.error();
  if (taken) ++pictures_;
  if (!taken) refusal_ = taken.error();
  return taken;
}

}  // namespace mjpegd
