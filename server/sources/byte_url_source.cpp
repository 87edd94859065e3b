// HTTP cameras, files on web servers, and bare sockets. What the answer holds decides how it is
// read.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "server/sources/fetcher.h"
#include "server/sources/media_source.h"
#include "server/sources/pacer.h"
#include "server/sources/period_meter.h"
#include "server/sources/probe.h"
#include "server/sources/reader_source.h"

namespace mjpegd {
namespace {

class ByteUrlSource final : public FrameSource {
 public:
  ByteUrlSource(std::unique_ptr<Fetcher> fetcher, SourceRequest request)
      : request_(std::move(request)), fetcher_(std::move(fetcher)) {}

  Result<std::shared_ptr<Frame>> next() override {
    Result<std::shared_ptr<Frame>> frame = answer_->next();
    if (!frame && !frame.error().one_frame)
      return by_name_ ? frame.error() : failure("read", frame.error());
    if (frame && !*frame) {
      polling_ = pictures_ == 1;
      return frame;
    }
    ++pictures_;
    if (!frame || !(polling_ || (untimed_ && !answer_->recorded()))) return frame;
    (*frame)->stamp.pts = arrival_time((*frame)->stamp);
    return frame;
  }

  /// A URL that gives one picture is polled. The wait comes before the request, so that each
  /// picture is fresh.
  Result<> rewind() override {
    answer_.reset();
    if (polling_) {
      const auto period = std::chrono::duration_cast<Clock::duration>(
          period_of(request_.options.rate.value_or(kGuessedRate)));
      sleep_until(asked_at_ + period, request_.stop);
      asked_at_ = std::max(asked_at_ + period, Clock::now() - period / 2);
    } else {
      asked_at_ = Clock::now();
    }
    pictures_ = 0;
    OpenedSource opened = open_answer();
    if (!opened) return by_name_ ? opened.error() : failure("open", opened.error());
    answer_ = std::move(*opened);
    return {};
  }

  void seek(std::int64_t pts) override { answer_->seek(pts); }
  [[nodiscard]] bool recorded() const override {
    return polling_ || (answer_ && answer_->recorded());
  }
  [[nodiscard]] bool runs_ahead() const override { return !polling_ && answer_->runs_ahead(); }
  [[nodiscard]] bool starved() const override { return polling_ || answer_->starved(); }
  [[nodiscard]] Guesses guessed() const override { return answer_->guessed(); }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] Error failure(std::string_view verb, const Error& error) const {
    return {error.code,
            fmt::format("can't {} {}: {}", verb, redact(request_.location), error.message)};
  }

  OpenedSource open_answer() {
    if (by_name_) return open_url(request_);
    Result<Fetcher::Answer> answer = fetcher_->fetch();
    if (!answer) return answer.error();
    const Result<Contents> contents = probe_contents(*answer->body, answer->content_type);
    if (!contents) return contents.error();
    untimed_ = contents->jpegs;
    if (contents->jpegs) return make_jpeg_source(std::move(answer->body), request_);
    if (contents->demuxer.empty() && answer->content_type.starts_with("text/html"))
      return Error{Error::Code::bad_header,
                   "it answers with a web page: give the URL of the picture or the video in it"};

    // FFmpeg must make requests of its own, to seek in a file or to follow a playlist.
    const bool picture = contents->demuxer.ends_with("_pipe");
    by_name_ = (answer->body->finite() && !picture) || contents->demuxer == "hls" ||
               contents->demuxer == "dash";
    if (!by_name_)
      return open_media(
          {.demuxer = contents->demuxer, .bytes = std::move(answer->body), .remote = true},
          request_);
    answer->body.reset();
    return open_url(request_);
  }

  const SourceRequest request_;
  const std::unique_ptr<Fetcher> fetcher_;
  std::unique_ptr<FrameSource> answer_;
  bool by_name_ = false;  ///< FFmpeg opens the URL by itself.
  bool untimed_ = false;
  bool polling_ = false;
  std::uint64_t pictures_ = 0;  ///< In this answer.
  Clock::time_point asked_at_;
};

bool is_http(const std::string& location) {
  return lower(location).starts_with("http://") || lower(location).starts_with("https://");
}

}  // namespace

bool is_byte_url(const std::string& location) {
  constexpr std::array kSockets = {"tcp://", "tls://", "unix:"};
  return is_http(location) || std::ranges::any_of(kSockets, [&](const char* scheme) {
           return location.starts_with(scheme);
         });
}

OpenedSource open_byte_url(const SourceRequest& request) {
  const char* proxy = secure_getenv("http_proxy");
  const bool own_client = is_http(request.location) && (proxy == nullptr || *proxy == 0);
  Result<std::unique_ptr<Fetcher>> fetcher =
      own_client ? make_http_fetcher(request) : make_ffmpeg_fetcher(request);
  if (!fetcher) return fetcher.error();
  auto source = std::make_unique<ByteUrlSource>(std::move(*fetcher), request);
  if (const Result<> opened = source->rewind(); !opened) return opened.error();
  return {std::move(source)};
}

}  // namespace mjpegd
