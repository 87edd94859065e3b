#include "tests/bench/peers.h"

#include <stdexcept>

#include "tests/support/turbo.h"

#ifdef MJPEGD_BENCH_FFMPEG
extern "C" {
#include <libavcodec/avcodec.h>
#include <libavutil/opt.h>
}
#endif

namespace mjpegd::bench {

Entrant libjpeg_turbo(const Clip& clip, int quality) {
  return {"libjpeg-turbo", [=, turbo = std::make_shared<test::Turbo>()] {
            for (const auto& frame : clip) turbo->encode(*frame, quality);
            return static_cast<int>(clip.size());
          }};
}

#ifdef MJPEGD_BENCH_FFMPEG

namespace {

template <class T>
std::shared_ptr<T> owned(T* object, void (*release)(T**)) {
  return {object, [release](T* doomed) { release(&doomed); }};
}

class FfmpegEncoder {
 public:
  explicit FfmpegEncoder(const FrameFormat& format) {
    context_->width = picture_->width = format.width;
    context_->height = picture_->height = format.height;
    picture_->format = context_->pix_fmt = AV_PIX_FMT_YUVJ420P;
    context_->time_base = {1, 30};
    context_->flags |= AV_CODEC_FLAG_QSCALE;
    context_->thread_count = 1;
    av_opt_set(context_->priv_data, "huffman", "default", 0);
    check(avcodec_open2(context_.get(), nullptr, nullptr));
  }

  std::size_t encode(const Frame& frame, int quantizer) {
    // A counted reference to our own pixels, so that FFmpeg need not copy them.
    av_buffer_unref(&picture_->buf[0]);
    picture_->buf[0] = av_buffer_create(
        frame.bytes.data(), frame.bytes.size(), [](void*, std::uint8_t*) {}, nullptr, 0);
    for (int p = 0; p < 3; ++p) {
      picture_->data[p] = &frame.bytes[frame.layout.planes[p].offset];
      picture_->linesize[p] = static_cast<int>(frame.layout.planes[p].stride);
    }
    picture_->quality = quantizer * FF_QP2LAMBDA;
    picture_->pts = frames_++;
    check(avcodec_send_frame(context_.get(), picture_.get()));
    check(avcodec_receive_packet(context_.get(), packet_.get()));
    return packet_->size;
  }

 private:
  static void check(int status) {
    if (status < 0)
      throw std::runtime_error("FFmpeg's encoder failed with " + std::to_string(status));
  }

  std::shared_ptr<AVCodecContext> context_ =
      owned(avcodec_alloc_context3(avcodec_find_encoder(AV_CODEC_ID_MJPEG)), avcodec_free_context);
  std::shared_ptr<AVFrame> picture_ = owned(av_frame_alloc(), av_frame_free);
  std::shared_ptr<AVPacket> packet_ = owned(av_packet_alloc(), av_packet_free);
  std::int64_t frames_ = 0;
};

}  // namespace

std::optional<Entrant> ffmpeg_mjpeg(const Clip& clip, std::size_t bytes) {
  const auto encoder = std::make_shared<FfmpegEncoder>(clip[0]->format);
  int quantizer = 2;
  while (quantizer < 31 &&
         encoder->encode(*clip[0], quantizer) + encoder->encode(*clip[0], quantizer + 1) >
             2 * bytes) {
    ++quantizer;
  }
  return Entrant{"FFmpeg mjpeg", [=] {
                   for (const auto& frame : clip) encoder->encode(*frame, quantizer);
                   return static_cast<int>(clip.size());
                 }};
}

#else

std::optional<Entrant> ffmpeg_mjpeg(const Clip& /*clip*/, std::size_t /*bytes*/) { return {}; }

#endif

}  // namespace mjpegd::bench
