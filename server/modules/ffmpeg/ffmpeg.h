#pragma once

#include <memory>
#include <string_view>

#include "encoder/base/frame.h"
#include "encoder/base/result.h"

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
}

namespace mjpegd {

/// Owns one of FFmpeg's objects, which are freed through a pointer to their pointer.
template <class T, void (*Free)(T**)>
struct FfmpegDeleter {
  void operator()(T* object) const { Free(&object); }
};
template <class T, void (*Free)(T**)>
using FfmpegPtr = std::unique_ptr<T, FfmpegDeleter<T, Free>>;

void free_muxer(AVFormatContext** muxer);
void free_callback_io(AVIOContext** io);

using MuxerPtr = FfmpegPtr<AVFormatContext, free_muxer>;
using DemuxerPtr = FfmpegPtr<AVFormatContext, avformat_close_input>;
using CallbackIoPtr = FfmpegPtr<AVIOContext, free_callback_io>;
using AvFramePtr = FfmpegPtr<AVFrame, av_frame_free>;
using AvPacketPtr = FfmpegPtr<AVPacket, av_packet_free>;

inline constexpr AVRational kMicroseconds = {1, 1'000'000};

/// It gives nothing for a timestamp that is not known.
inline std::optional<std::int64_t> to_microseconds(std::int64_t timestamp, AVRational time_base) {
  if (timestamp == AV_NOPTS_VALUE) return {};
  return av_rescale_q(timestamp, time_base, kMicroseconds);
}

/// FFmpeg's name for a pixel format; ours if it has none.
std::string ffmpeg_name(const PixelFormat& pixels);

/// The two must have the same size and pixel format.
void copy_planes(const AVFrame& picture, Frame& frame);

Interlacing interlacing_of(const AVFrame& picture);
void set_interlacing(AVFrame& picture, Interlacing interlacing);

/// Changes whenever FFmpeg logs an error on this thread.
int ffmpeg_error_count();

/// The meaning of one of FFmpeg's negative results.
std::string ffmpeg_reason(int result);

/// An error that says `what` failed, and gives that meaning.
Error ffmpeg_error(std::string_view what, int result);

}  // namespace mjpegd
