// Recorded frames: the one of a moment, a stretch as video, and a stretch as a file.

#include "encoder/codecs.h"
#include "engine/keys/values.h"
#include "engine/period.h"
#include "engine/timeline.h"
#include "proto/stamp_comment.h"
#include "server/http/handlers.h"
#include "server/http/past.h"
#include "server/http/ustreamer.h"
#include "server/http/video.h"
#include "server/http/viewer_query.h"
#include "server/log/log.h"
#include "server/net/duplex.h"

namespace mjpegd {
namespace {

using PastFrame = Result<std::optional<Packet>>;
using PlayingTime = std::chrono::duration<double>;

/// Arrivals are recorded to this.
constexpr std::chrono::microseconds kInstant{1};

Response nothing_recorded(std::string_view when) {
  return error_response(404, "not_found",
                        fmt::format("nothing was recorded {}: /recordings lists what was", when));
}

/// The frames from one time to another, one by one.
class Stretch {
 public:
  static Result<Stretch> asked_by(const Request& request) {
    constexpr double kSlowest = 0.01;
    constexpr double kFastest = 1'000'000;
    const std::optional<WallTime> from = TRY(time_in_query(request, "from"));
    const std::optional<WallTime> to = TRY(time_in_query(request, "to"));
    if (!from) return errors::bad_option("this needs from=TIME, such as from=-60 for a minute ago");
    if (to && *to < *from) return errors::bad_option("to is before from: swap them");
    const std::string text = query_value(request, "speed").value_or("1");
    const double speed = parse_decimal(text).value_or(0);
    if (speed < kSlowest || speed > kFastest)
      return errors::bad_option("speed can't be {}: give {} to {}", quote(text), kSlowest,
                                kFastest);
    const std::optional<Ratio> fps = TRY(output_keys_in(request)).options().output.fps;

    Stretch stretch;
    stretch.from = *from;
    stretch.to = to.value_or(WallTime::max());
    stretch.speed = speed;
    stretch.after_ = *from - kInstant;
    constexpr PlayingTime kWidestSpacing = std::chrono::hours(24 * 366);
    if (fps)
      stretch.spacing_ = std::chrono::round<std::chrono::microseconds>(
          std::min(speed * period_of(*fps), kWidestSpacing));
    return stretch;
  }

  /// The same frame again, until pass() is called.
  Task<PastFrame> peek(Past& past) const {
    PastFrame frame = co_await past.find(Seek::after, after_, /*reads_on=*/spacing_.count() == 0);
    if (frame && *frame && (*frame)->stamp.arrival > to) frame->reset();
    co_return frame;
  }

  /// With `fps`, the frames are taken on a grid, so that their lateness does not add up.
  void pass(WallTime arrival) {
    const WallTime base = arrival - after_ > spacing_ ? arrival - kInstant : after_;
    after_ = std::max(arrival, base + spacing_);
  }

  [[nodiscard]] Ratio rate_for(Ratio recorded) const {
    return rate_of(std::max<PlayingTime>(period_of(recorded), spacing_) / speed);
  }

  WallTime from;
  WallTime to;
  double speed = 1;

 private:
  WallTime after_;
  std::chrono::microseconds spacing_{};
};

/// A viewer does not sit through a gap.
Wakeup::Clock::duration pause_in_replay(WallTime::duration recorded, double speed) {
  constexpr PlayingTime kPauseForAGap{1};
  const PlayingTime pause = PlayingTime(recorded) / speed;
  return std::chrono::round<Wakeup::Clock::duration>(
      recorded > kLongestPause ? std::min(pause, kPauseForAGap) : pause);
}

/// No frame is left out for a slow viewer: the replay waits for it.
Task<Result<>> play_stretch(const Exchange& exchange, Past& past, Stretch& stretch,
                            PastFrame& frame, VideoWriter& writer, Duplex& duplex) {
  constexpr std::chrono::milliseconds kMostCatchingUp{250};
  Connection& connection = exchange.connection;
  const std::optional<Result<>>& listened = duplex.read_outcome();
  Wakeup::Clock::time_point last_due = Wakeup::Clock::now();
  std::optional<WallTime> last_arrival;
  for (std::uint64_t sent = 0; frame && *frame && !listened && !exchange.service.hub.closed();) {
    const WallTime arrival = (*frame)->stamp.arrival;
    const Wakeup::Clock::time_point now = Wakeup::Clock::now();
    const Wakeup::Clock::time_point due =
        last_due + pause_in_replay(arrival - last_arrival.value_or(arrival), stretch.speed);
    if (now < due) {
      const std::string answer = writer.between_packets();
      if (!answer.empty()) CO_TRY(co_await connection.write(answer));
      co_await duplex.writer().wait(std::min(due, now + kTick));
      continue;
    }
    // A mask that has come meanwhile holds for this frame too.
    if (!past.outdated()) {
      (*frame)->stamp.sequence = sent++;
      VideoWriter::Part part = writer.wrap(std::move(**frame));
      CO_TRY(co_await connection.write_to_viewer(part.head, part.packet, part.tail,
                                                 exchange.service.unread_packets));
      stretch.pass(arrival);
      last_arrival = arrival;
      last_due = std::max(due, now - kMostCatchingUp);
    }
    frame = co_await stretch.peek(past);
  }
  std::optional<Error::Code> cut_for;
  if (listened && !*listened) cut_for = listened->error().code;
  if (!frame) {
    log::refusal("HTTP {}: a replay ends early: {}", connection.peer(), frame.error().message);
    const Error::Code code = frame.error().code;
    const bool refused = code == Error::Code::forbidden || code == Error::Code::unauthorized;
    cut_for = refused ? code : Error::Code::unavailable;
  }
  co_return co_await writer.close(cut_for);
}

/// A Matroska file that is made as it is sent. Only a replay thread uses it.
class ClipMuxer : NoCopy {
 public:
  explicit ClipMuxer(std::chrono::microseconds duration) : duration_(duration) {}

  /// Gives the file's next bytes. `time` is the frame's in the file.
  Result<std::string> add(Packet packet, std::chrono::microseconds time) {
    if (!writer_)
      writer_ = TRY(open_container({.name = "a clip",
                                    .muxer = "matroska",
                                    .live = true,
                                    .memory = &bytes_,
                                    .duration = duration_}));
    const std::string stamped = with_stamp_comment(text_of(packet.bytes), packet.stamp);
    packet.bytes = bytes_of(stamped);
    packet.stamp.pts = time.count();
    TRY(writer_->write(packet));
    return std::exchange(bytes_, {});
  }

  Result<std::string> finish() {
    TRY(writer_->finish());
    return std::exchange(bytes_, {});
  }

 private:
  const std::chrono::microseconds duration_;
  std::string bytes_;
  std::unique_ptr<PacketWriter> writer_;
};

Task<Result<>> send_clip_bytes(const Exchange& exchange, Past& past,
                               std::function<Result<std::string>()> make) {
  const Result<std::string> bytes = co_await past.run(std::move(make));
  if (!bytes) co_return bytes.error();
  if (bytes->empty()) co_return Result<>();
  const Result<MemoryClaim> claim = MemoryClaim::take(exchange.service.hub.engine().limits.memory,
                                                      bytes->size(), Priority::viewer);
  if (!claim) co_return claim.error();
  const bool chunked = exchange.request.reads_chunks;
  const std::string head = chunked ? chunk_head(bytes->size()) : "";
  co_return co_await exchange.connection.write(head, bytes_of(*bytes), chunked ? "\r\n" : "");
}

Task<Result<>> send_clip(const Exchange& exchange, Past& past, Stretch& stretch, PastFrame& frame) {
  const WallTime start = (*frame)->stamp.arrival;
  const Codec codec = (*frame)->codec;
  const Ratio rate = stretch.rate_for((*frame)->format.rate);
  const auto time_in_clip = [&](WallTime arrival) {
    return std::chrono::round<std::chrono::microseconds>(PlayingTime(arrival - start) /
                                                         stretch.speed);
  };
  PastFrame last = co_await past.find(Seek::latest, stretch.to);
  // If the last frame is refused, that ends the clip only when its turn comes.
  if (!last && last.error().code == Error::Code::unavailable) co_return last.error();
  if (last && *last) stretch.to = std::max(start, (*last)->stamp.arrival);
  last = {};
  auto muxer = std::make_shared<ClipMuxer>(
      time_in_clip(stretch.to) + std::chrono::round<std::chrono::microseconds>(period_of(rate)));

  while (frame && *frame) {
    if (exchange.service.hub.closed()) co_return errors::unavailable("the server is stopping");
    Packet packet = std::move(**frame);
    packet.format.rate = rate;
    stretch.pass(packet.stamp.arrival);
    if (packet.codec != codec)
      co_return errors::bad_option("the codec changes within it: choose one output");
    const std::chrono::microseconds time = time_in_clip(packet.stamp.arrival);
    std::function<Result<std::string>()> add = [muxer, packet = std::move(packet), time] {
      return muxer->add(packet, time);
    };
    CO_TRY(co_await send_clip_bytes(exchange, past, std::move(add)));
    frame = co_await stretch.peek(past);
  }
  if (!frame) co_return frame.error();
  std::function<Result<std::string>()> finish = [muxer] { return muxer->finish(); };
  co_return co_await send_clip_bytes(exchange, past, std::move(finish));
}

}  // namespace

Answer get_recorded_snapshot(const Exchange& exchange, Codec codec) {
  Past past(exchange);
  const std::optional<Response> refusal = co_await past.open(codec);
  if (refusal) co_return refusal;
  const Result<std::optional<WallTime>> at = time_in_query(exchange.request, "at");
  if (!at) co_return error_response(at.error());
  const std::string text = query_value(exchange.request, "step").value_or("0");
  const std::optional<std::int64_t> step = parse_integer(text, -1, 1);
  if (!step)
    co_return error_response(errors::bad_option("step can't be {}: give 1 or -1", quote(text)));

  PastFrame frame = co_await past.find(*step > 0 ? Seek::after : Seek::at, **at);
  if (frame && *step < 0) {
    const WallTime latest = *frame ? (*frame)->stamp.arrival - kInstant : **at;
    frame = co_await past.find(Seek::latest, latest);
  }
  if (!frame) co_return error_response(frame.error());
  if (!*frame)
    co_return nothing_recorded(*step == 0  ? "at that time"
                               : *step > 0 ? "after that"
                                           : "before that");
  const Packet& packet = **frame;
  const CodecInfo& info = codec_info(packet.codec);
  co_return Response{.content_type = info.file_type,
                     .headers = stamp_headers(packet.stamp),
                     .text = info.file_header(packet),
                     .packet = packet,
                     .for_viewer = true};
}

Answer send_replay(const Exchange& exchange, std::optional<Codec> codec, VideoWriter& writer) {
  Connection& connection = exchange.connection;
  Past past(exchange);
  const std::optional<Response> refusal = co_await past.open(codec);
  if (refusal) co_return refusal;
  Result<Stretch> stretch = Stretch::asked_by(exchange.request);
  if (!stretch) co_return error_response(stretch.error());
  PastFrame frame = co_await stretch->peek(past);
  if (!frame) co_return error_response(frame.error());
  if (!*frame) co_return nothing_recorded("in that stretch");

  // It is no viewer of the live stream, so it is listed under no name.
  const ViewerList::Listing listing(exchange.service.viewers,
                                    ustreamer::describe_viewer(exchange.request, ""));
  const bool head_only = exchange.request.method == "HEAD";
  std::string opening = writer.opening(listing);
  if (head_only) opening.resize(opening.find("\r\n\r\n") + 4);
  Result<> going = co_await connection.write(opening);
  if (going && !head_only) {
    Duplex duplex(connection);
    connection.expect_silence();
    connection.keep_checking([&past] { return past.check(); });
    going = co_await duplex.run(writer.listen(connection, duplex.writer()),
                                play_stretch(exchange, past, *stretch, frame, writer, duplex));
    connection.keep_checking(nullptr);
  }
  if (!going) log::debug("viewer {}: {}", connection.peer(), going.error().message);
  co_return std::nullopt;
}

Answer get_clip(const Exchange& exchange) {
  Past past(exchange);
  const std::optional<Response> refusal = co_await past.open(std::nullopt);
  if (refusal) co_return refusal;
  Result<Stretch> stretch = Stretch::asked_by(exchange.request);
  if (!stretch) co_return error_response(stretch.error());
  stretch->to = std::min(stretch->to, std::chrono::system_clock::now());
  PastFrame frame = co_await stretch->peek(past);
  if (!frame) co_return error_response(frame.error());
  if (!*frame) co_return nothing_recorded("in that stretch");

  const bool chunked = exchange.request.reads_chunks;
  const std::string file =
      SegmentName((*frame)->stamp.arrival).path_for(past.stream() + ".mkv").filename().string();
  const Response response = {
      .content_type = "video/x-matroska",
      .headers =
          fmt::format("Content-Disposition: attachment; filename=\"{}\"\r\n{}{}", file,
                      chunked ? "Transfer-Encoding: chunked\r\n" : "", exchange.cors_headers)};
  const std::string head = response_head(response, std::nullopt, /*keep_alive=*/false);
  Result<> going = co_await exchange.connection.write(head);
  if (!going || exchange.request.method == "HEAD") co_return std::nullopt;
  going = co_await send_clip(exchange, past, *stretch, frame);
  // Without its last chunk, a client can tell that the file is not whole.
  if (going && chunked) going = co_await exchange.connection.write("0\r\n\r\n");
  if (!going)
    log::refusal("HTTP {}: a clip ends early: {}", exchange.connection.peer(),
                 going.error().message);
  co_return std::nullopt;
}

}  // namespace mjpegd
