#include "server/sources/demuxer.h"

#include <fmt/core.h>

#include <utility>

#include "server/sources/decoder_limits.h"
#include "server/sources/picture_tags.h"

namespace mjpegd {
namespace {

std::int64_t variant_bitrate(const AVStream& stream) {
  const AVDictionaryEntry* entry = av_dict_get(stream.metadata, "variant_bitrate", nullptr, 0);
  return entry == nullptr ? 0 : parse_integer(entry->value, 0, INT64_MAX).value_or(0);
}

}  // namespace

Demuxer::Demuxer(MediaInput input, const SourceRequest& request)
    : input_(std::move(input)), request_(request), watchdog_(request.stop) {}

Result<> Demuxer::open() {
  damaged_ = false;
  renew_deadline();
  if (Result<> opened = open_context(); !opened) return opened;
  if (Result<> found = find_stream(); !found) return found;
  // FFmpeg downloads each variant of a playlist that is not discarded.
  for (AVStream* stream : std::span(context_->streams, context_->nb_streams)) {
    if (stream != stream_) stream->discard = AVDISCARD_ALL;
  }
  return {};
}

Result<bool> Demuxer::read(AVPacket& packet) {
  renew_deadline();
  do {
    av_packet_unref(&packet);
    if (first_packet_->data != nullptr) {
      av_packet_move_ref(&packet, first_packet_.get());
    } else if (const int result = read_any(packet); result < 0) {
      if (result == AVERROR_EOF && !bytes_error_ && !watchdog_.fired()) return false;
      return failure("read", result);
    }
  } while (packet.stream_index != stream_->index);
  damaged_ |= (packet.flags & AV_PKT_FLAG_CORRUPT) != 0;
  return true;
}

bool Demuxer::seek(std::int64_t time) {
  if (input_.bytes || !recorded() || may_be_spliced()) return false;
  renew_deadline();
  return av_seek_frame(context_.get(), stream_->index,
                       av_rescale_q(time, kMicroseconds, stream_->time_base),
                       AVSEEK_FLAG_BACKWARD) >= 0;
}

bool Demuxer::recorded() const {
  if (!context_ || (input_.bytes && !input_.remote)) return false;
  return input_.finite || context_->duration > 0 ||
         (context_->pb != nullptr && context_->pb->seekable != 0 && !is("hls") && !is("dash"));
}

bool Demuxer::holds_stills() const {
  const std::string_view name = context_->iformat->name;
  return name.starts_with("image2") || name.ends_with("_pipe") || is("gif") || is("apng") ||
         is("ico");
}

InputOptions Demuxer::tags() const {
  std::optional<Ratio> rate = known_ratio(av_guess_frame_rate(context_.get(), stream_, nullptr));
  if (!rate) rate = known_ratio(stream_->avg_frame_rate);
  return {.rate = rate.value_or(kGuessedRate),
          .pixel_aspect = known_ratio(stream_->sample_aspect_ratio),
          .orientation = orientation_of(*stream_),
          .rate_guessed = !rate};
}

Error Demuxer::failure(std::string_view verb, int result) const {
  if (bytes_error_) return *bytes_error_;
  Error error = watchdog_.explain(result);
  if (!input_.url.empty())
    error.message = fmt::format("can't {} {}: {}", verb, redact(input_.url), error.message);
  return error;
}

void Demuxer::free_reader(AVIOContext** reader) {
  av_freep(static_cast<void*>(&(*reader)->buffer));
  avio_context_free(reader);
}

int Demuxer::read_bytes(void* self, std::uint8_t* bytes, int capacity) noexcept try {
  auto& demuxer = *static_cast<Demuxer*>(self);
  const Result<std::size_t> count = demuxer.input_.bytes->read({std::span(bytes, capacity), {}});
  if (count) return *count == 0 ? AVERROR_EOF : static_cast<int>(*count);
  demuxer.bytes_error_ = count.error();
  return AVERROR(EIO);
} catch (const std::exception&) {
  return AVERROR(ENOMEM);
}

/// A playlist's segments would not be verified as the playlist itself is.
int Demuxer::open_part(AVFormatContext* context, AVIOContext** part, const char* url, int flags,
                       AVDictionary** options) noexcept try {
  const auto& demuxer = *static_cast<const Demuxer*>(context->opaque);
  Dictionary own({});
  if (options == nullptr) options = own.get();
  for (const auto& [key, value] : tls_options(demuxer.request_.authorities))
    av_dict_set(options, key.c_str(), value.c_str(), 0);
  return demuxer.open_part_(context, part, url, flags, options);
} catch (const std::bad_alloc&) {
  return AVERROR(ENOMEM);
}

Result<> Demuxer::open_context() {
  constexpr int kReaderBytes = 1 << 16;
  context_.reset();
  if (input_.bytes) {
    auto* buffer = static_cast<std::uint8_t*>(av_malloc(kReaderBytes));
    reader_.reset(buffer == nullptr ? nullptr
                                    : avio_alloc_context(buffer, kReaderBytes, 0, this, read_bytes,
                                                         nullptr, nullptr));
  }
  AVFormatContext* context =
      first_packet_ && (reader_ || !input_.bytes) ? avformat_alloc_context() : nullptr;
  if (context == nullptr) return failure("open", AVERROR(ENOMEM));
  av_packet_unref(first_packet_.get());
  context->interrupt_callback = watchdog_.callback();
  context->pb = reader_.get();
  context->opaque = this;
  open_part_ = std::exchange(context->io_open, open_part);

  Fields fields = input_.options;
  fields.push_back({"live_start_index", "-1"});  // A live playlist starts at its newest segment.
  Dictionary options(fields);
  const AVInputFormat* format =
      input_.demuxer.empty()
          ? nullptr
          : av_find_input_format(input_.demuxer.substr(0, input_.demuxer.find(',')).c_str());
  const int result = avformat_open_input(&context, input_.url.c_str(), format, options.get());
  context_.reset(context);
  if (result >= 0) return {};
  Error error = failure("open", result);
  if (result != AVERROR_INVALIDDATA || watchdog_.fired() || bytes_error_) return error;
  const bool local = input_.url.starts_with("file:") || input_.url.starts_with("pipe:");
  return Error{
      Error::Code::bad_header,
      error.message +
          (local ? "; it is neither Y4M nor whole media: for raw frames, give their size"
                 : "; what it sends is no video that is known: check the URL and its port")};
}

/// FFmpeg's own search reads seconds of every stream first, which only a recording can afford. A
/// live stream's decoder finds out the same from the packets.
Result<> Demuxer::find_stream() {
  const bool piped_file = input_.bytes && !input_.remote && !request_.wanted;
  if (is("hls")) {
    const AVStream* best = best_stream();
    for (AVStream* stream : std::span(context_->streams, context_->nb_streams)) {
      if (best != nullptr && stream != best) stream->discard = AVDISCARD_ALL;
    }
  } else if (recorded() || piped_file || holds_stills()) {
    if (const int result = DecoderLimits(request_.limits).find_stream_info(*context_); result < 0)
      return failure("open", result);
  }
  // Some formats announce a stream only with its first packet.
  while ((stream_ = best_stream()) == nullptr) {
    av_packet_unref(first_packet_.get());
    const bool more_may_come = (context_->ctx_flags & AVFMTCTX_NOHEADER) != 0;
    const int result = more_may_come ? read_any(*first_packet_) : AVERROR_EOF;
    if (result < 0)
      return failure("find video in", result == AVERROR_EOF ? AVERROR_STREAM_NOT_FOUND : result);
  }
  return {};
}

AVStream* Demuxer::best_stream() const {
  const int index = av_find_best_stream(context_.get(), AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
  if (index < 0) return nullptr;
  AVStream* best = context_->streams[index];
  for (AVStream* stream : std::span(context_->streams, context_->nb_streams)) {
    if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
        variant_bitrate(*stream) > variant_bitrate(*best))
      best = stream;
  }
  return best;
}

int Demuxer::read_any(AVPacket& packet) {
  int result = AVERROR(EAGAIN);
  while (result == AVERROR(EAGAIN)) {
    const int errors_logged = ffmpeg_error_count();
    result = watchdog_.fired() ? AVERROR_EXIT : av_read_frame(context_.get(), &packet);
    // Some demuxers tell only the log that a file is cut.
    damaged_ |= result == AVERROR_EOF && ffmpeg_error_count() != errors_logged;
  }
  return result;
}

/// A pipe may pause for as long as it likes, and a playlist for as long as a segment lasts.
void Demuxer::renew_deadline() {
  constexpr std::chrono::seconds kSegmentPatience{30};
  if (input_.bytes && !input_.remote) return watchdog_.lift_deadline();
  watchdog_.renew(context_ && is("hls") ? kSegmentPatience : kSourcePatience);
}

}  // namespace mjpegd
