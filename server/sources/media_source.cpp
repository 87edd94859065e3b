#include "server/sources/media_source.h"

#include "engine/callback.h"

#include <utility>

#include "proto/jpeg_importer.h"
#include "server/media/timeline.h"
#include "server/sources/video_decoder.h"

namespace mjpegd {
namespace {

class MediaSource final : public FrameSource {
 public:
  MediaSource(MediaInput input, const SourceRequest& request)
      : request_(request),
        demuxer_(std::move(input), request),
        jpegs_(request.options, request.limits) {}

  Result<> rewind() override {
    decoder_.reset();
    ended_ = false;
    fault_.reset();
    sought_from_.reset();
    if (!packet_) return heap_exhausted();
    if (Result<> opened = demuxer_.open(); !opened) return opened;

    return demuxer_.stream().codecpar->codec_id == AV_CODEC_ID_MJPEG ? Result<>() : open_decoder();
  }

  Result<std::shared_ptr<Frame>> next() override {
    while (true) {
      Result<std::shared_ptr<Frame>> frame = next_frame();
      if (!frame || !*frame) return frame;
      std::optional<std::int64_t>& pts = (*frame)->stamp.pts;
      if (sought_from_ && pts <= sought_from_)
        continue;  // The seek has landed before where it started.
      sought_from_.reset();
      pts = trusted_time(pts);
      return frame;
    }
  }

  void seek(std::int64_t pts) override {
    if (!last_time_ || ended_ || !demuxer_.seek(pts)) return;
    sought_from_ = last_time_;
    if (decoder_) decoder_->flush();
  }

  [[nodiscard]] bool recorded() const override { return demuxer_.recorded(); }
  [[nodiscard]] bool runs_ahead() const override { return demuxer_.runs_ahead(); }
  [[nodiscard]] Guesses guessed() const override {
    return decoder_ ? decoder_->guessed() : Guesses();
  }

 private:
  Result<> open_decoder() {
    auto decoder = std::make_shared<VideoDecoder>(VideoDecoder::Setup{
        request_.options, request_.limits, demuxer_.tags(), !recorded(), demuxer_.holds_stills()});
    if (Result<> opened = decoder->open(demuxer_.stream()); !opened) return opened;
    decoder_ = std::move(decoder);
    return {};
  }

  Result<std::shared_ptr<Frame>> next_frame() {
    while (true) {
      Result<std::shared_ptr<Frame>> frame =
          decoder_ ? decoder_->take_frame() : std::shared_ptr<Frame>();
      if (!frame || *frame) return frame;
      if (ended_) return outcome();

      const Result<bool> more = demuxer_.read(*packet_);
      if (!more) fault_ = more.error();
      ended_ = !more || !*more;
      if (!ended_ && !decoder_) {
        if (std::optional<Result<std::shared_ptr<Frame>>> jpeg = import_jpeg()) return *jpeg;
        if (const Result<> opened = open_decoder(); !opened) return opened.error();
      }
      if (!ended_ && request_.wanted && !runs_ahead() && !request_.wanted()) {
        if (std::shared_ptr<Frame> postponed = decoder_->postpone(*packet_)) return postponed;
      }
      // After a failure to read, the frames inside the codec still come out first.
      if (decoder_) decoder_->send(ended_ ? nullptr : packet_.get());
    }
  }

  /// Nothing if it takes FFmpeg's decoder: it is CMYK or deep, or has a JPEG for each field.
  std::optional<Result<std::shared_ptr<Frame>>> import_jpeg() {
    const std::string_view bytes =
        text_of({packet_->data, static_cast<std::size_t>(packet_->size)});
    if (bytes.starts_with(kJpegStart) && !std::exchange(checked_jpeg_, true)) {
      JpegScanner scanner;
      const bool whole = scanner.scan(bytes) == JpegScanner::Progress::whole;
      const bool field = 4 * scanner.info().size.height < 3 * demuxer_.stream().codecpar->height;
      checked_jpeg_ = whole && scanner.info().decodable && !field;
      if (whole && !checked_jpeg_) return {};
    }
    Result<std::shared_ptr<Frame>> frame = jpegs_.import(bytes, demuxer_.tags());
    if (frame)
      (*frame)->stamp.pts =
          to_microseconds(packet_->pts != AV_NOPTS_VALUE ? packet_->pts : packet_->dts,
                          demuxer_.stream().time_base);
    return frame;
  }

  /// A live feed is expected to have gaps, but a damaged recording fails at its end.
  [[nodiscard]] Result<std::shared_ptr<Frame>> outcome() const {
    if (fault_) return *fault_;
    if (recorded() && (demuxer_.damaged() || (decoder_ && decoder_->damaged())))
      return demuxer_.failure("decode all of", AVERROR_INVALIDDATA);
    return std::shared_ptr<Frame>();
  }

  std::optional<std::int64_t> trusted_time(std::optional<std::int64_t> time) {
    // A rate that is given replaces the timing, and FFmpeg makes up the times of bare pictures.
    if (!time || request_.options.rate || (!recorded() && demuxer_.is_untimed())) return {};
    // In a format that may be spliced, a leap is a splice and not a pause.
    const bool leap =
        *time - std::exchange(last_time_, time).value_or(*time) > kLongestPause.count();
    return leap && demuxer_.may_be_spliced() ? std::nullopt : time;
  }

  const SourceRequest request_;
  Demuxer demuxer_;
  JpegImporter jpegs_;
  std::shared_ptr<VideoDecoder> decoder_;  ///< Null while JPEGs are passed on.
  AvPacketPtr packet_{av_packet_alloc()};

  bool checked_jpeg_ = false;
  bool ended_ = false;
  std::optional<Error> fault_;
  std::optional<std::int64_t> last_time_;
  std::optional<std::int64_t> sought_from_;
};

}  // namespace

OpenedSource open_media(MediaInput input, const SourceRequest& request) {
  start_ffmpeg();
  auto source = std::make_unique<MediaSource>(std::move(input), request);
  if (const Result<> opened = source->rewind(); !opened) return opened.error();
  return {std::move(source)};
}

}  // namespace mjpegd
