#include "server/modules/ffmpeg/video_decoder.h"

#include <algorithm>
#include <utility>

#include "encoder/base/text.h"
#include "server/log/errors.h"

namespace mjpegd {

VideoDecoder::VideoDecoder(const Setup& setup)
    : setup_(setup), limits_(setup.limits), importer_(setup.options, setup.limits, setup.stills) {}

Result<> VideoDecoder::open(const AVStream& stream) {
  const std::scoped_lock lock(mutex_);
  const AVCodec* codec = avcodec_find_decoder(stream.codecpar->codec_id);
  const std::string what =
      fmt::format("can't decode {}", avcodec_get_name(stream.codecpar->codec_id));
  if (codec == nullptr) return ffmpeg_error(what, AVERROR_DECODER_NOT_FOUND);
  codec_.reset(avcodec_alloc_context3(codec));
  int result = codec_ && picture_ ? avcodec_parameters_to_context(codec_.get(), stream.codecpar)
                                  : AVERROR(ENOMEM);
  if (result < 0) return ffmpeg_error(what, result);
  TRY(limits_.apply_to(*codec_));
  codec_->thread_count = 0;
  if (setup_.live) codec_->thread_type = FF_THREAD_SLICE;  // Frame threads hold frames back.
  parsers_codec_.reset(avcodec_alloc_context3(codec));
  if (parsers_codec_ && avcodec_parameters_to_context(parsers_codec_.get(), stream.codecpar) >= 0)
    parser_.reset(av_parser_init(stream.codecpar->codec_id));
  time_base_ = stream.time_base;
  // The first chunks of an animated PNG are in none of its packets.
  if (codec->id == AV_CODEC_ID_APNG) {
    const auto size = static_cast<std::size_t>(codec_->extradata_size);
    tagged_.push_back({.tags = read_png_tags(text_of({codec_->extradata, size}))});
  }
  result = avcodec_open2(codec_.get(), codec, nullptr);
  return result < 0 ? ffmpeg_error(what, result) : Result<>();
}

void VideoDecoder::send(const AVPacket* packet) {
  const std::scoped_lock lock(mutex_);
  catch_up();
  damaged_ |= feed(packet) < 0;
}

Result<std::shared_ptr<Frame>> VideoDecoder::take_frame() {
  const std::scoped_lock lock(mutex_);
  const bool received = receive(*picture_);
  if (std::optional<Error> refusal = limits_.refusal()) return *refusal;
  if (!received && unreadable_) return *unreadable_;
  if (!received) return std::shared_ptr<Frame>();
  return import(*picture_);
}

std::shared_ptr<Frame> VideoDecoder::postpone(const AVPacket& packet) {
  constexpr std::size_t kMostWaiting = 300;
  const std::scoped_lock lock(mutex_);
  if (!newest_ || waiting_.size() >= kMostWaiting) return nullptr;
  if ((packet.flags & AV_PKT_FLAG_KEY) != 0) note_size(packet);
  if (parsed_size_ && *parsed_size_ != Size{newest_->format.width, newest_->format.height})
    return nullptr;
  Result<MemoryClaim> memory =
      MemoryClaim::take(setup_.limits.memory, packet.size, Priority::viewer);
  AvPacketPtr kept(av_packet_clone(&packet));
  if (!memory || !kept) return nullptr;
  if ((packet.flags & AV_PKT_FLAG_KEY) != 0) newest_key_ = waiting_.size();
  waiting_.push_back({std::move(kept), std::move(*memory)});

  // A codec that reorders frames gives none until it has had so many more packets.
  if (newest_key_ > 0 &&
      std::ssize(waiting_) - std::ptrdiff_t(newest_key_) > codec_->has_b_frames) {
    for (; newest_key_ > 0; --newest_key_) waiting_.pop_front();
    skipped_ = true;
  }
  const FrameStamp stamp = {.arrival = std::chrono::system_clock::now(),
                            .pts = to_microseconds(packet.dts, time_base_)};
  return std::make_shared<Frame>(
      Frame{.format = newest_->format,
            .layout = newest_->layout,
            .stamp = stamp,
            .decode_late = [self = shared_from_this()] { return self->newest_frame(); }});
}

void VideoDecoder::flush() {
  const std::scoped_lock lock(mutex_);
  avcodec_flush_buffers(codec_.get());
}

bool VideoDecoder::damaged() const {
  const std::scoped_lock lock(mutex_);
  return damaged_;
}

Guesses VideoDecoder::guessed() const {
  const std::scoped_lock lock(mutex_);
  return importer_.guessed();
}

Result<std::shared_ptr<Frame>> VideoDecoder::newest_frame() {
  const std::scoped_lock lock(mutex_);
  catch_up();
  if (std::optional<Error> refusal = limits_.refusal()) return *refusal;
  if (newest_) return std::make_shared<Frame>(*newest_);
  return errors::bad_frame("the source's newest picture can't be decoded: try again");
}

void VideoDecoder::note_size(const AVPacket& key) {
  if (!parser_) return;
  parser_->flags |= PARSER_FLAG_COMPLETE_FRAMES;
  std::uint8_t* frame = nullptr;
  int bytes = 0;
  av_parser_parse2(parser_.get(), parsers_codec_.get(), &frame, &bytes, key.data, key.size, key.pts,
                   key.dts, key.pos);
  if (parser_->width > 0) parsed_size_ = {parser_->width, parser_->height};
}

int VideoDecoder::feed(const AVPacket* packet) {
  const AVCodecID id = codec_->codec_id;
  unreadable_.reset();
  if (packet != nullptr &&
      (id == AV_CODEC_ID_PNG || id == AV_CODEC_ID_WEBP || id == AV_CODEC_ID_TIFF)) {
    Result<StillTags> tags =
        read_still_tags(text_of({packet->data, static_cast<std::size_t>(packet->size)}));
    if (!tags) {
      unreadable_ = tags.error();
      return AVERROR_PATCHWELCOME;
    }
    tagged_.push_front({packet->pts, std::move(*tags)});
    if (std::ssize(tagged_) > codec_->thread_count + 1) tagged_.pop_back();
  }
  return avcodec_send_packet(codec_.get(), packet);
}

/// Only the last picture becomes a frame.
void VideoDecoder::catch_up() {
  if (waiting_.empty()) return;
  if (std::exchange(skipped_, false)) avcodec_flush_buffers(codec_.get());
  const AvFramePtr last(av_frame_alloc());
  if (!last) throw std::bad_alloc();
  newest_key_ = 0;
  for (const Waiting& one : std::exchange(waiting_, {})) {
    feed(one.packet.get());
    while (receive(*picture_)) {
      av_frame_unref(last.get());
      av_frame_move_ref(last.get(), picture_.get());
    }
  }
  newest_.reset();  // It may be hours old.
  if (last->data[0] != nullptr) std::ignore = import(*last);
}

bool VideoDecoder::receive(AVFrame& picture) {
  // Each thread of a codec may have an error to tell before the next picture comes.
  for (int errors = 0; errors <= codec_->thread_count; ++errors) {
    const int result = avcodec_receive_frame(codec_.get(), &picture);
    if (result == AVERROR(EAGAIN) || result == AVERROR_EOF) break;
    damaged_ |= result < 0 || picture.decode_error_flags != 0;
    if (result == 0) return true;
  }
  return false;
}

Result<std::shared_ptr<Frame>> VideoDecoder::import(const AVFrame& picture) {
  InputOptions tags = setup_.tags;
  if (!tagged_.empty()) {
    const auto found = std::ranges::find(tagged_, picture.pts, &TaggedPacket::pts);
    (found == tagged_.end() ? tagged_.front() : *found).tags.fill_in(tags);
  }
  std::shared_ptr<Frame> frame = TRY(importer_.import(picture, tags));
  frame->stamp.pts = to_microseconds(picture.best_effort_timestamp, time_base_);
  if (setup_.live) newest_ = *frame;
  return frame;
}

}  // namespace mjpegd
