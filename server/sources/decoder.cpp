#include "server/sources/decoder.h"

#include <fmt/core.h>
#include <array>
#include <chrono>
#include <fstream>
#include <utility>

#include "proto/text.h"
#include "server/media/ffmpeg.h"
#include "server/media/timeline.h"
#include "server/sources/decoder_limits.h"
#include "server/sources/frame_importer.h"

namespace mjpegd {
namespace {

using Clock = std::chrono::steady_clock;

/// For opening a source, and then for each frame.
constexpr std::chrono::seconds kPatience{10};
constexpr int kPipeBufferBytes = 1 << 16;

void free_pipe_context(AVIOContext** context) {
  av_freep(static_cast<void*>(&(*context)->buffer));
  avio_context_free(context);
}

int read_pipe(void* pipe, std::uint8_t* bytes, int capacity) {
  const auto count = static_cast<InputFile*>(pipe)->read({std::span(bytes, capacity), {}});
  if (!count) return AVERROR(EIO);
  return *count == 0 ? AVERROR_EOF : static_cast<int>(*count);
}

std::optional<Ratio> known_ratio(AVRational ratio) {
  if (ratio.num <= 0 || ratio.den <= 0) return {};
  return reduce({ratio.num, ratio.den});
}

class Decoder final : public FrameSource {
 public:
  Decoder(MediaInput input, const SourceRequest& request)
      : input_(std::move(input)),
        options_(request.options),
        stop_(request.stop),
        limits_(request.limits),
        importer_(request.options, request.limits) {}

  /// Opening afresh works for every demuxer, which seeking does not.
  Result<> rewind() override {
    if (const Result<> opened = open_demuxer(); !opened) return opened.error();
    return open_codec();
  }

  Result<std::shared_ptr<Frame>> next() override {
    deadline_ = Clock::now() + kPatience;
    while (true) {
      const int result = avcodec_receive_frame(codec_.get(), picture_.get());
      if (std::optional<Error> refusal = limits_.refusal()) return *refusal;
      if (result == 0) return import_picture();
      if (result == AVERROR_EOF) break;
      if (result != AVERROR(EAGAIN)) note_damage(result);
      if (!flushing_) {
        feed_codec();
      } else if (result == AVERROR(EAGAIN)) {
        break;
      }
    }
    if (fault_) return *fault_;
    return std::shared_ptr<Frame>();
  }

  [[nodiscard]] bool recorded() const override {
    const bool seekable = demuxer_->pb != nullptr && demuxer_->pb->seekable != 0;
    return !input_.pipe && (seekable || demuxer_->duration > 0);
  }

  /// A web server sends a file, or a segment of a live playlist, as fast as it can.
  [[nodiscard]] bool runs_ahead() const override {
    return recorded() || (input_.url.starts_with("http") && !untimed());
  }

  [[nodiscard]] Guesses guessed() const override { return importer_.guessed(); }

 private:
  /// Multipart JPEG carries no times, and FFmpeg makes up 25 a second.
  [[nodiscard]] bool untimed() const {
    return std::string_view(demuxer_->iformat->name) == "mpjpeg" && !recorded();
  }

  static int should_give_up(void* opaque) {
    const auto* self = static_cast<const Decoder*>(opaque);
    return self->stop_ || (!self->input_.pipe && Clock::now() > self->deadline_) ? 1 : 0;
  }

  [[nodiscard]] Error failure(std::string_view verb, int result) const {
    const std::string what = fmt::format("can't {} {}", verb, redact(input_.url));
    if (result != AVERROR_EXIT) return ffmpeg_error(what, result);
    if (stop_) return interruption();
    return {Error::Code::io, fmt::format("{}: no picture came in {} s", what, kPatience.count())};
  }

  Result<> open_demuxer() {
    deadline_ = Clock::now() + kPatience;
    demuxer_.reset();
    AVFormatContext* context = avformat_alloc_context();
    if (context == nullptr || !picture_ || !packet_) return failure("open", AVERROR(ENOMEM));
    context->interrupt_callback = {should_give_up, this};
    if (input_.pipe) {
      auto* buffer = static_cast<std::uint8_t*>(av_malloc(kPipeBufferBytes));
      pipe_context_.reset(avio_alloc_context(buffer, kPipeBufferBytes, 0, input_.pipe.get(),
                                             read_pipe, nullptr, nullptr));
      context->pb = pipe_context_.get();
    }

    AVDictionary* requests = nullptr;
    for (const auto& [key, value] : input_.demuxer_options)
      av_dict_set(&requests, key.c_str(), value.c_str(), 0);
    const AVInputFormat* format =
        input_.demuxer != nullptr ? av_find_input_format(input_.demuxer) : nullptr;
    int result = avformat_open_input(&context, input_.url.c_str(), format, &requests);
    av_dict_free(&requests);
    demuxer_.reset(context);
    if (result == AVERROR_INVALIDDATA) {
      return Error{
          Error::Code::bad_header,
          fmt::format("{}; it is neither Y4M nor whole media: for raw frames, give their size",
                      failure("open", result).message)};
    }
    if (result >= 0) result = limits_.find_stream_info(*context);
    if (result < 0) return failure("open", result);
    return {};
  }

  Result<> open_codec() {
    const AVCodec* codec = nullptr;
    int result = av_find_best_stream(demuxer_.get(), AVMEDIA_TYPE_VIDEO, -1, -1, &codec, 0);
    if (result < 0) return failure("find video in", result);
    stream_ = demuxer_->streams[result];
    codec_.reset(avcodec_alloc_context3(codec));
    result =
        codec_ ? avcodec_parameters_to_context(codec_.get(), stream_->codecpar) : AVERROR(ENOMEM);
    if (result < 0) return failure("decode", result);
    if (Result<> allowed = limits_.apply_to(*codec_); !allowed) return allowed;
    codec_->thread_count = 0;
    if (!recorded()) codec_->thread_type = FF_THREAD_SLICE;  // Frame threads hold frames back.
    result = avcodec_open2(codec_.get(), codec, nullptr);
    if (result < 0) return failure("decode", result);
    flushing_ = false;
    fault_.reset();
    return {};
  }

  /// After a failure to read, the frames inside the codec still come out first.
  void feed_codec() {
    const int errors_logged = ffmpeg_error_count();
    const int result =
        should_give_up(this) != 0 ? AVERROR_EXIT : av_read_frame(demuxer_.get(), packet_.get());
    // Some demuxers tell only the log that a file is cut.
    if (result == AVERROR_EOF && ffmpeg_error_count() != errors_logged)
      note_damage(AVERROR_INVALIDDATA);
    if (result == AVERROR(EAGAIN)) return;
    if (result < 0) {
      if (result != AVERROR_EOF) fault_ = failure("read", result);
      flushing_ = true;
      avcodec_send_packet(codec_.get(), nullptr);
      return;
    }
    if (packet_->stream_index == stream_->index) {
      if ((packet_->flags & AV_PKT_FLAG_CORRUPT) != 0) note_damage(AVERROR_INVALIDDATA);
      if (const int sent = avcodec_send_packet(codec_.get(), packet_.get()); sent < 0) {
        note_damage(sent);
      }
    }
    av_packet_unref(packet_.get());
  }

  /// Decoding goes on. A live feed is expected to have gaps; a recording fails at its end.
  void note_damage(int result) {
    if (recorded() && !fault_) fault_ = failure("decode all of", result);
  }

  Result<std::shared_ptr<Frame>> import_picture() {
    AVFrame* picture = picture_.get();
    Result<std::shared_ptr<Frame>> frame = importer_.import(
        *picture, {.rate = known_ratio(av_guess_frame_rate(demuxer_.get(), stream_, picture)),
                   .pixel_aspect = known_ratio(
                       av_guess_sample_aspect_ratio(demuxer_.get(), stream_, picture))});
    if (picture->decode_error_flags != 0) note_damage(AVERROR_INVALIDDATA);
    // A rate given for a recording replaces its timing.
    if (frame && !options_.rate) (*frame)->stamp.pts = time_of(*picture, (*frame)->stamp);
    return frame;
  }

  std::optional<std::int64_t> time_of(const AVFrame& picture, const FrameStamp& stamp) {
    if (untimed()) return stamp.arrival.time_since_epoch() / std::chrono::microseconds(1);
    if (picture.best_effort_timestamp == AV_NOPTS_VALUE) return {};
    const std::int64_t time =
        av_rescale_q(picture.best_effort_timestamp, stream_->time_base, kMicroseconds);
    // In a format that may be spliced, a leap is a splice and not a pause.
    const bool leap = time - std::exchange(last_time_, time).value_or(time) > kLongestPause.count();
    if (leap && (demuxer_->iformat->flags & AVFMT_TS_DISCONT) != 0) return {};
    return time;
  }

  MediaInput input_;
  InputOptions options_;
  const StopFlag& stop_;
  Clock::time_point deadline_;
  DecoderLimits limits_;
  FrameImporter importer_;
  FfmpegPtr<AVIOContext, free_pipe_context> pipe_context_;
  DemuxerPtr demuxer_;
  FfmpegPtr<AVCodecContext, avcodec_free_context> codec_;
  AVStream* stream_ = nullptr;
  AvPacketPtr packet_{av_packet_alloc()};
  AvFramePtr picture_{av_frame_alloc()};
  bool flushing_ = false;
  std::optional<std::int64_t> last_time_;
  std::optional<Error> fault_;
};

}  // namespace

bool is_container_file(const std::string& path) {
  constexpr int kProbeBytes = 2048;
  std::array<char, kProbeBytes + AVPROBE_PADDING_SIZE> start{};
  const auto count = std::ifstream(path, std::ios::binary).read(start.data(), kProbeBytes).gcount();
  const AVProbeData probe{"", reinterpret_cast<std::uint8_t*>(start.data()),
                          static_cast<int>(count)};
  int score = 0;
  const AVInputFormat* found = av_probe_input_format3(&probe, 1, &score);
  const AVOutputFormat* named = av_guess_format(nullptr, path.c_str(), nullptr);
  return found != nullptr && score >= AVPROBE_SCORE_EXTENSION && named != nullptr &&
         named->video_codec != AV_CODEC_ID_RAWVIDEO &&
         named->video_codec != AV_CODEC_ID_WRAPPED_AVFRAME;
}

OpenedSource open_decoder(MediaInput input, const SourceRequest& request) {
  start_ffmpeg();
  auto decoder = std::make_unique<Decoder>(std::move(input), request);
  if (const Result<> opened = decoder->rewind(); !opened) return opened.error();
  return {std::move(decoder)};
}

}  // namespace mjpegd
