#include "server/modules/ffmpeg/demuxer.h"

#include <utility>

#include "server/modules/ffmpeg/decoder_limits.h"
#include "server/modules/ffmpeg/entries.h"
#include "server/modules/ffmpeg/picture_tags.h"

extern "C" {
#include <libavutil/avstring.h>
#include <libavutil/opt.h>
}

#include "server/log/errors.h"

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
  TRY(open_context());
  TRY(find_stream());
  if (entries_) entries_->limits().begin_playing();
  // A variant that is not played may fail.
  if (entries_ && context_->nb_programs > 1) entries_->forget_failure();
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
      const bool whole = !(reader_ && reader_->error()) && !(entries_ && entries_->failure());
      if (result == AVERROR_EOF && whole && !watchdog_.fired()) return false;
      return failure("read", result);
    }
  } while (packet.stream_index != stream_->index);
  // A live feed is expected to have gaps, but a recording that has one fails at its end.
  if (entries_ && !recorded()) entries_->forget_failure();
  damaged_ |= (packet.flags & AV_PKT_FLAG_CORRUPT) != 0;
  return true;
}

bool Demuxer::seek(std::int64_t time) {
  if (!recorded() || may_be_spliced() || (remote() && reader_ && context_->pb->seekable == 0))
    return false;
  renew_deadline();
  return av_seek_frame(context_.get(), stream_->index,
                       av_rescale_q(time, kMicroseconds, stream_->time_base),
                       AVSEEK_FLAG_BACKWARD) >= 0;
}

bool Demuxer::recorded() const {
  if (!context_ || piped()) return false;
  return (input_.answer.end && !reads_list()) || context_->duration > 0 || is("concat") ||
         (context_->pb != nullptr && context_->pb->seekable != 0);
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
  if (reader_ && reader_->error()) return *reader_->error();
  const bool missed = entries_ && entries_->failure() && !watchdog_.aborted();
  if (!missed) return named(verb, watchdog_.explain(result));
  return named(verb,
               errors::io("an entry of its playlist failed: {}", entries_->failure()->message));
}

Error Demuxer::named(std::string_view verb, Error error) const {
  if (input_.location != Locator())
    error.message = fmt::format("can't {} {}: {}", verb, input_.location.shown(), error.message);
  return error;
}

Error Demuxer::refusal_to_open(int result) const {
  Error error = failure("open", result);
  if (watchdog_.fired() || (reader_ && reader_->error()) || (entries_ && entries_->failure()))
    return error;
  // This is all that FFmpeg says of a format or a protocol that is not allowed.
  if (result == AVERROR(EINVAL)) {
    error.message += "; check that it is a video, and no list or redirection that leads elsewhere";
  } else if (result == AVERROR_INVALIDDATA) {
    error.code = Error::Code::bad_header;
    error.message += remote()
                         ? "; what it sends is no video that is known: check the URL and its port"
                         : "; it is neither Y4M nor whole media: for raw frames, give their size";
  }
  return error;
}

/// Of the inputs that we read for FFmpeg, only a playlist may have anything else opened.
int Demuxer::open_entry(AVFormatContext* context, AVIOContext** entry, const char* url,
                        int /*flags*/, AVDictionary** options) noexcept try {
  std::optional<PlaylistEntries>& entries = static_cast<Demuxer*>(context->opaque)->entries_;
  if (!entries) return AVERROR(EPERM);
  *entry = entries->open(url, options == nullptr ? nullptr : *options);
  return *entry == nullptr ? AVERROR(EIO) : 0;
} catch (const std::exception&) {
  return AVERROR(ENOMEM);
}

int Demuxer::close_entry(AVFormatContext* context, AVIOContext* entry) noexcept try {
  std::optional<PlaylistEntries>& entries = static_cast<Demuxer*>(context->opaque)->entries_;
  if (entries) entries->close(entry);
  return 0;
} catch (const std::exception&) {
  return AVERROR(ENOMEM);
}

/// FFmpeg asks this before each connection, and so before it follows a redirection of RTSP.
int Demuxer::is_interrupted(void* self) noexcept try {
  auto& demuxer = *static_cast<Demuxer*>(self);
  const std::string& url = demuxer.input_.location.in_full();
  if (url.starts_with("rtsp") && demuxer.opening_ != nullptr && demuxer.opening_->url != nullptr &&
      carries_login_away(url.c_str(), demuxer.opening_->url)) {
    demuxer.watchdog_.abort(errors::forbidden(
        "it redirects to {}, which is not given this login: give that server's URL",
        Locator(demuxer.opening_->url).shown()));
  }
  return demuxer.watchdog_.fired() ? 1 : 0;
} catch (const std::exception&) {
  return 1;
}

bool Demuxer::reads_list() const {
  return !input_.answer.url.empty() &&
         (input_.demuxer == "hls" || (input_.demuxer == "concat" && !remote()));
}

std::string Demuxer::formats() const {
  if (reads_list()) return input_.demuxer;
  // An announcement of SAP holds an SDP, which names only where to receive RTP.
  return allowed_formats(remote()) + (input_.location.scheme() == "sap" ? ",sdp" : "");
}

Result<FfmpegReader::Setup> Demuxer::take_list() {
  ByteInput& body = *input_.answer.body;
  TRY(reader_ ? body.rewind() : Result<>());
  Result<std::string> text = read_list(body);
  if (text && input_.demuxer == "hls") {
    entries_.emplace(*input_.fetcher, watchdog_);
    text = entries_->limits().admit_first(std::move(*text), input_.answer.url);
  }
  if (!text) return text.error();
  // By its first read, FFmpeg has checked the list's own format. It checks the entries by the same
  // option, and those must not be lists again.
  const auto forbid_lists = [this] {
    if (av_opt_set(opening_, "format_whitelist", allowed_formats(remote()).c_str(), 0) < 0)
      throw std::bad_alloc();
  };
  return FfmpegReader::Setup{.bytes = replay_list(std::move(*text)),
                             .url = input_.answer.url,
                             .before_first_read = forbid_lists};
}

FfmpegReader::Setup Demuxer::take_body() {
  Fetcher::Answer& answer = input_.answer;
  if (!answer.end || input_.demuxer.ends_with("_pipe")) return {.bytes = std::move(answer.body)};
  // MP4 often has its index at the end, so it is sought in even if that means reading it twice.
  const bool seeks_freely =
      answer.ranges == Fetcher::Ranges::taken || input_.demuxer.starts_with("mov");
  auto file = std::make_unique<FetchedFile>(
      *input_.fetcher, Fetcher::Ask(),
      Fetcher::Answer{.body = std::move(answer.body), .end = answer.end, .ranges = answer.ranges},
      watchdog_);
  FetchedFile* const sought = file.get();
  return {.bytes = std::move(file), .file = sought, .seeks_freely = seeks_freely};
}

Result<> Demuxer::open_context() {
  context_.reset();
  const std::string allowed = formats();
  if (!input_.demuxer.empty() && av_match_list(input_.demuxer.c_str(), allowed.c_str(), ',') <= 0) {
    return named("open", errors::bad_header("the format {} is not read from there: have FFmpeg "
                                            "read it, and pipe the video to `mjpegd send -`",
                                            input_.demuxer));
  }
  if (input_.answer.body) {
    Result<FfmpegReader::Setup> bytes = reads_list() ? take_list() : take_body();
    if (!bytes) return named("open", bytes.error());
    reader_.emplace(std::move(*bytes));
  }

  Fields fields = {{"format_whitelist", allowed}};
  if (reader_) fields.push_back({"protocol_whitelist", "none"});
  if (entries_) {
    fields.push_back({"live_start_index", "-1"});  // A live playlist starts at its newest segment.
    // FFmpeg can keep and double only connections of its own.
    fields.insert(fields.end(), {{"http_persistent", "0"}, {"http_multiple", "0"}});
  }
  fields.insert(fields.end(), input_.options.begin(), input_.options.end());
  Dictionary options(fields);
  const AVInputFormat* format =
      input_.demuxer.empty()
          ? nullptr
          : av_find_input_format(input_.demuxer.substr(0, input_.demuxer.find(',')).c_str());
  const std::string& url = reads_list() ? input_.answer.url : input_.location.in_full();

  AVFormatContext* context = first_packet_ ? avformat_alloc_context() : nullptr;
  if (context == nullptr) return failure("open", AVERROR(ENOMEM));
  av_packet_unref(first_packet_.get());
  context->interrupt_callback = {is_interrupted, this};
  context->opaque = this;
  if (reader_) {
    context->pb = reader_->context();
    context->io_open = open_entry;
    context->io_close2 = close_entry;
  }
  opening_ = context;
  const int result = avformat_open_input(&context, url.c_str(), format, options.get());
  opening_ = nullptr;
  context_.reset(context);
  return result < 0 ? refusal_to_open(result) : Result<>();
}

/// FFmpeg's own search reads seconds of every stream first, which only a recording can afford. A
/// live stream's decoder finds out the same from the packets.
Result<> Demuxer::find_stream() {
  const bool piped_file = piped() && !request_.wanted;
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
  if (piped()) return watchdog_.lift_deadline();
  watchdog_.renew(context_ && is("hls") ? kSegmentPatience : kSourcePatience);
}

}  // namespace mjpegd
