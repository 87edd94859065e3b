#include "server/modules/ffmpeg/entries.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "encoder/base/text.h"
#include "engine/callback.h"
#include "engine/timeline.h"
#include "proto/format_names.h"
#include "proto/jpeg_importer.h"
#include "proto/stamp_comment.h"
#include "server/log/errors.h"
#include "server/modules/ffmpeg/cmyk_importer.h"
#include "server/modules/ffmpeg/demuxer.h"
#include "server/modules/ffmpeg/still_tags.h"
#include "server/modules/ffmpeg/video_decoder.h"

namespace mjpegd {
namespace {

class MediaSource final : public FrameSource {
 public:
  /// `format` is the name of a picture's format, or empty.
  MediaSource(MediaInput input, const SourceRequest& request, std::string_view format,
              StillTags tags)
      : request_(request),
        picture_format_(format),
        still_tags_(std::move(tags)),
        demuxer_(std::move(input), request),
        jpegs_(request.options, request.limits),
        inks_(request.options, request.limits) {}

  Result<> rewind() override {
    decoder_.reset();
    ended_ = false;
    fault_.reset();
    sought_from_.reset();
    comments_.clear();
    if (!packet_) return heap_exhausted();
    if (Result<> opened = demuxer_.open(); !opened) return with_format_named(opened.error());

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
      take_comment(pts);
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
  [[nodiscard]] std::optional<FrameStamp> stamp_comment() const override { return comment_; }

 private:
  struct PacketComment {
    std::optional<std::int64_t> time;
    FrameStamp stamp;
  };

  /// A decoder gives a frame only some packets later, so the comment waits for it.
  void keep_comment() {
    constexpr std::size_t kMostWaiting = 256;
    if (const auto found = find_stamp_comment(packet_bytes()))
      comments_.push_back({packet_time(), found->stamp});
    if (comments_.size() > kMostWaiting) comments_.pop_front();
  }

  void take_comment(std::optional<std::int64_t> time) {
    comment_.reset();
    const auto found = std::ranges::find(comments_, time, &PacketComment::time);
    if (found == comments_.end()) return;
    comment_ = found->stamp;
    comments_.erase(comments_.begin(), found + 1);
  }

  [[nodiscard]] std::string_view packet_bytes() const {
    return text_of({packet_->data, static_cast<std::size_t>(packet_->size)});
  }

  [[nodiscard]] std::optional<std::int64_t> packet_time() const {
    return to_microseconds(packet_->pts != AV_NOPTS_VALUE ? packet_->pts : packet_->dts,
                           demuxer_.stream().time_base);
  }

  Result<> open_decoder() {
    InputOptions tags = demuxer_.tags();
    still_tags_.fill_in(tags);
    const bool stills = demuxer_.holds_stills() || !picture_format_.empty();
    auto decoder = std::make_shared<VideoDecoder>(
        VideoDecoder::Setup{request_.options, request_.limits, tags, !recorded(), stills});
    if (Result<> opened = decoder->open(demuxer_.stream()); !opened)
      return with_format_named(opened.error());
    decoder_ = std::move(decoder);
    return {};
  }

  /// FFmpeg says only that the data is invalid, whether the file is damaged or new to it.
  [[nodiscard]] Error with_format_named(Error error) const {
    const auto says = [&](int result) {
      return error.message.find(ffmpeg_reason(result)) != std::string::npos;
    };
    if (picture_format_.empty() ||
        !(says(AVERROR_INVALIDDATA) || says(AVERROR_EOF) || says(AVERROR_DECODER_NOT_FOUND) ||
          says(AVERROR_STREAM_NOT_FOUND)))
      return error;
    return unreadable_picture(
        fmt::format("{} that is damaged or new to this FFmpeg", picture_format_));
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
      if (!ended_) keep_comment();
      if (!ended_ && !decoder_) {
        if (std::optional<Result<std::shared_ptr<Frame>>> jpeg = import_jpeg()) return *jpeg;
        TRY(open_decoder());
      }
      if (!ended_ && request_.wanted && !runs_ahead() && !request_.wanted()) {
        if (std::shared_ptr<Frame> postponed = decoder_->postpone(*packet_)) return postponed;
      }
      // After a failure to read, the frames inside the codec still come out first.
      if (decoder_) decoder_->send(ended_ ? nullptr : packet_.get());
    }
  }

  /// It gives nothing for a JPEG that needs FFmpeg's decoder, which is one that is CMYK with no
  /// profile, is deep, or has only one field.
  std::optional<Result<std::shared_ptr<Frame>>> import_jpeg() {
    const std::string_view bytes = packet_bytes();
    if (bytes.starts_with(kJpegStart) && !std::exchange(checked_jpeg_, true)) {
      JpegScanner scanner;
      const bool whole = scanner.scan_all(bytes);
      const bool field = 4 * scanner.info().size.height < 3 * demuxer_.stream().codecpar->height;
      checked_jpeg_ = whole && scanner.info().decodable && !field;
      if (whole && !checked_jpeg_) {
        Result<std::shared_ptr<Frame>> frame = inks_.import(bytes, scanner.info(), demuxer_.tags());
        if (frame && !*frame) return {};
        return with_packet_time(std::move(frame));
      }
    }
    return with_packet_time(jpegs_.import(bytes, demuxer_.tags()));
  }

  Result<std::shared_ptr<Frame>> with_packet_time(Result<std::shared_ptr<Frame>> frame) const {
    if (frame) (*frame)->stamp.pts = packet_time();
    return frame;
  }

  /// A live feed is expected to have gaps, but a damaged recording fails at its end.
  [[nodiscard]] Result<std::shared_ptr<Frame>> outcome() const {
    if (fault_) return with_format_named(*fault_);
    if (recorded() && (demuxer_.damaged() || (decoder_ && decoder_->damaged())))
      return with_format_named(demuxer_.failure("decode all of", AVERROR_INVALIDDATA));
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
  const std::string_view picture_format_;
  const StillTags still_tags_;
  Demuxer demuxer_;
  JpegImporter jpegs_;
  CmykImporter inks_;
  std::shared_ptr<VideoDecoder> decoder_;  ///< Null while JPEGs are passed on.
  AvPacketPtr packet_{av_packet_alloc()};

  bool checked_jpeg_ = false;
  bool ended_ = false;
  std::optional<Error> fault_;
  std::optional<std::int64_t> last_time_;
  std::optional<std::int64_t> sought_from_;
  std::deque<PacketComment> comments_;
  std::optional<FrameStamp> comment_;  ///< Of the newest frame.
};

/// FFmpeg can't find the end of some kinds of picture in a pipe or a server's answer.
Result<> state_length(MediaInput& input, std::string_view format) {
  constexpr std::size_t kStep = 1 << 20;
  constexpr std::size_t kMostSteps = 64;
  if (!input.answer.body || (format != "TIFF" && format != "OpenEXR" && format != "Photoshop PSD"))
    return {};
  for (std::size_t least = kStep; least <= kMostSteps * kStep; least += kStep) {
    const std::string_view bytes = TRY(input.answer.body->peek(least));
    if (bytes.size() >= least) continue;
    input.options.push_back({"frame_size", std::to_string(bytes.size())});
    return {};
  }
  return errors::bad_size("{} of {} MiB or more is read only from a file: save it as one", format,
                          kMostSteps);
}

}  // namespace

OpenedSource open_media_source(MediaInput input, const SourceRequest& request, ByteInput* file) {
  if (input.origin == MediaInput::Origin::file) input.fetcher = make_file_fetcher(request.stop);
  std::string_view format;
  Result<StillTags> tags;
  if (ByteInput* bytes = input.answer.body ? input.answer.body.get() : file) {
    const std::string_view start = TRY(bytes->peek(kFormatSignatureBytes));
    format = picture_format_name(start);
    tags = read_heif_tags(*bytes);
  }
  if (!tags) return tags.error();
  TRY(state_length(input, format));
  auto source = std::make_unique<MediaSource>(std::move(input), request, format, *tags);
  TRY(source->rewind());
  return {std::move(source)};
}

}  // namespace mjpegd
