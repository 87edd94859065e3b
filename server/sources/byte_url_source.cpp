// HTTP cameras, files on web servers, and bare sockets. What the answer holds decides how it is
// read.

#include <algorithm>
#include <utility>

#include "server/log/errors.h"
#include "server/sources/fetcher.h"
#include "server/sources/media_source.h"
#include "server/sources/pacer.h"
#include "server/sources/poll_schedule.h"
#include "server/sources/probe.h"
#include "server/sources/reader_source.h"
#include "server/stream/period_meter.h"

namespace mjpegd {
namespace {

/// An answer that fails if bytes keep coming but no picture does.
class ImpatientInput final : public ByteInput {
 public:
  /// `since` is when the wait for a picture began. It must outlive this.
  ImpatientInput(std::unique_ptr<ByteInput> body,
                 const std::chrono::steady_clock::time_point& since)
      : body_(std::move(body)), since_(since) {}

  [[nodiscard]] bool finite() const override { return body_->finite(); }

 private:
  Result<std::size_t> read_more(const ReadSpace& space) override {
    if (std::chrono::steady_clock::now() - since_ <= kSourcePatience) return body_->read(space);
    return errors::io("no picture came in {} s", kSourcePatience.count());
  }

  const std::unique_ptr<ByteInput> body_;
  const std::chrono::steady_clock::time_point& since_;
};

class ByteUrlSource final : public FrameSource {
 public:
  ByteUrlSource(std::shared_ptr<Fetcher> fetcher, SourceRequest request)
      : request_(std::move(request)),
        fetcher_(std::move(fetcher)),
        polls_(std::chrono::duration_cast<Clock::duration>(
                   period_of(request_.options.rate.value_or(kGuessedRate))),
               Clock::now()) {}

  Result<std::shared_ptr<Frame>> next() override {
    Result<std::shared_ptr<Frame>> frame = read_answer();
    while (kind_ == Kind::still && pictures_ == 0 && (frame ? !*frame : !frame.error().one_frame)) {
      const Error error =
          frame ? errors::io("its answer has no picture: check the URL") : frame.error();
      if (!may_poll_again(error)) return failure("read", error);
      TRY(rewind());
      frame = read_answer();
    }
    if (!frame && !frame.error().one_frame) return failure("read", frame.error());
    if (frame && !*frame) {
      learn_from_answer();
      return frame;
    }
    if (++pictures_ == 1) polls_.answered(Clock::now());
    if (end_at_silence_) end_at_silence_(last_silence());
    if (!frame) return frame;
    FrameStamp& stamp = (*frame)->stamp;
    if (timed_by_rate_) stamp.pts = timeline_.place(stamp, (*frame)->format.rate).count();
    if (kind_ == Kind::still || (untimed_ && !answer_->recorded())) stamp.pts = arrival_time(stamp);
    if (!first_pts_) first_pts_ = stamp.pts;
    if (stamp.pts && first_pts_) length_ = std::chrono::microseconds(*stamp.pts - *first_pts_);
    if (kind_ == Kind::unsized_file && length_ > 2 * file_length_) kind_ = Kind::as_it_says;
    return frame;
  }

  /// The wait for a still comes before the request, so that each picture is fresh.
  Result<> rewind() override {
    while (true) {
      end_at_silence_ = nullptr;
      answer_.reset();
      if (kind_ == Kind::still) sleep_until(polls_.due(), request_.stop);
      asked_at_ = Clock::now();
      polls_.asked(asked_at_);
      pictures_ = 0;
      first_pts_.reset();
      timeline_ = {};
      length_ = {};
      OpenedSource opened = open_answer();
      if (opened) {
        answer_ = std::move(*opened);
        return {};
      }
      if (!may_poll_again(opened.error())) return failure("open", opened.error());
    }
  }

  void seek(std::int64_t pts) override {
    waiting_since_ = Clock::now();
    answer_->seek(pts);
  }

  [[nodiscard]] bool recorded() const override {
    return kind_ != Kind::as_it_says || (answer_ && answer_->recorded());
  }
  [[nodiscard]] bool runs_ahead() const override {
    return kind_ == Kind::as_it_says ? answer_->runs_ahead() : kind_ == Kind::unsized_file;
  }
  [[nodiscard]] bool starved() const override { return kind_ == Kind::still || answer_->starved(); }
  [[nodiscard]] Guesses guessed() const override { return answer_->guessed(); }

 private:
  using Clock = std::chrono::steady_clock;

  /// What the URL has turned out to be, once an answer has ended.
  enum class Kind : std::uint8_t {
    as_it_says,    ///< Live, unless its headers or its container show it to be a recording.
    still,         ///< It gives one picture, and is polled.
    unsized_file,  ///< It looked live, but came to its end far faster than it plays.
  };

  Result<std::shared_ptr<Frame>> read_answer() {
    waiting_since_ = Clock::now();
    Result<std::shared_ptr<Frame>> frame = answer_->next();
    // Some cameras end a still by resetting the connection.
    const bool had_still = pictures_ == 1 && (end_at_silence_ || kind_ == Kind::still);
    if (!frame && !frame.error().one_frame && had_still && !request_.stop)
      return std::shared_ptr<Frame>();
    return frame;
  }

  bool may_poll_again(const Error& error) {
    return kind_ == Kind::still && !request_.stop && error.code != Error::Code::forbidden &&
           polls_.failed(Clock::now());
  }

  /// Some cameras leave the connection open after a still. Only the silence that follows tells that
  /// from a stream of bare JPEGs, which may be as slow as one a second.
  [[nodiscard]] std::optional<std::chrono::milliseconds> last_silence() const {
    using std::chrono::milliseconds;
    if (pictures_ > 1) return {};
    const milliseconds limit(named_picture_ ? 500 : 1200);
    if (kind_ != Kind::still) return limit;
    return std::min(limit, std::chrono::floor<milliseconds>(polls_.due() - Clock::now()));
  }

  void learn_from_answer() {
    const bool rushed = length_ > std::max<Clock::duration>(std::chrono::seconds(1),
                                                            3 * (Clock::now() - asked_at_));
    if (pictures_ == 1) {
      kind_ = Kind::still;
    } else if (rushed && !answer_->runs_ahead()) {
      kind_ = Kind::unsized_file;
      file_length_ = length_;
    } else if (kind_ == Kind::still) {
      kind_ = Kind::as_it_says;
    }
  }

  [[nodiscard]] Error failure(std::string_view verb, const Error& error) const {
    return {error.code,
            fmt::format("can't {} {}: {}", verb, request_.location.shown(), error.message)};
  }

  OpenedSource open_answer() {
    Fetcher::Answer answer = TRY(
        fetcher_->fetch({.patience = kind_ == Kind::still ? polls_.patience() : kSourcePatience}));
    waiting_since_ = Clock::now();
    auto body = std::make_unique<ImpatientInput>(std::move(answer.body), waiting_since_);
    const Contents contents = TRY(probe_contents(*body, answer.content_type));
    untimed_ = contents.jpegs;
    timed_by_rate_ = contents.y4m && !request_.options.rate;
    if (contents.y4m) return make_raw_source(std::move(body), request_);
    if (contents.jpegs) {
      const std::string& type = answer.content_type;
      named_picture_ = type.starts_with("image/");
      const bool named_video = type.starts_with("multipart/") || type.starts_with("video/");
      const Result<std::string_view> start = body->peek(0);
      // A recording may pause while it is downloaded.
      const bool may_be_still = named_picture_ || (!named_video && !body->finite());
      if (may_be_still && start && !trimmed(*start).starts_with('-'))
        end_at_silence_ = std::move(answer.end_at_silence);
      return make_jpeg_source(std::move(body), request_);
    }
    if (contents.demuxer.empty() && answer.content_type.starts_with("text/html"))
      return errors::bad_header(
          "it answers with a web page: give the URL of the picture or the video in it");

    answer.body = std::move(body);
    return open_media({.origin = MediaInput::Origin::server,
                       .demuxer = contents.demuxer,
                       .answer = std::move(answer),
                       .fetcher = fetcher_},
                      request_);
  }

  const SourceRequest request_;
  const std::shared_ptr<Fetcher> fetcher_;
  PollSchedule polls_;
  Clock::time_point waiting_since_;
  Kind kind_ = Kind::as_it_says;
  std::chrono::microseconds file_length_{};

  // The rest describe the answer that is being read.
  std::unique_ptr<FrameSource> answer_;
  Clock::time_point asked_at_;
  /// It is set only if the answer may be a still.
  decltype(Fetcher::Answer::end_at_silence) end_at_silence_;
  bool named_picture_ = false;
  bool untimed_ = false;
  /// Y4M has no timestamps, and without them a file could not be told from a live feed.
  bool timed_by_rate_ = false;
  Timeline timeline_;
  std::uint64_t pictures_ = 0;
  std::optional<std::int64_t> first_pts_;
  std::chrono::microseconds length_{};
};

Result<std::shared_ptr<Fetcher>> make_fetcher(const SourceRequest& request) {
  const std::string scheme = request.location.scheme();
  return scheme == "http" || scheme == "https" ? make_http_fetcher(request)
                                               : make_socket_fetcher(request);
}

}  // namespace

bool is_byte_url(const Locator& location) {
  const std::string scheme = location.scheme();
  return scheme == "http" || scheme == "https" || scheme == "tcp" || scheme == "tls" ||
         location.in_full().starts_with("unix:");
}

Result<> check_byte_url(const SourceRequest& request) {
  return has_ffmpeg_options(request.location) ? check_url(request) : Result<>();
}

OpenedSource open_byte_url(const SourceRequest& request) {
  std::shared_ptr<Fetcher> fetcher = TRY(make_fetcher(request));
  auto source = std::make_unique<ByteUrlSource>(std::move(fetcher), request);
  TRY(source->rewind());
  return {std::move(source)};
}

}  // namespace mjpegd
