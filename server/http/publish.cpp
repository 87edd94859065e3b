#include "server/http/publish.h"

#include <fmt/core.h>

#include "encoder/codecs.h"
#include "server/http/body.h"
#include "server/http/json.h"
#include "server/service/round_trip.h"

namespace mjpegd {
namespace {

Task<Result<std::uint64_t>> publish_body(const Exchange& exchange) {
  Hub& hub = exchange.service.hub;
  const Result<Options> options = hub.options_for(*exchange.name, exchange.request.target.query);
  if (!options) co_return options.error();
  const Producer producer{Producer::Kind::pushing, exchange.connection.peer(), options->output,
                          exchange.connection.stopper()};
  const auto publisher = co_await exchange.service.cluster.claim(*exchange.name, producer);
  if (!publisher) co_return publisher.error();
  Body body(exchange.connection, exchange.request);
  FrameInput input(body, options->input, exchange.service);
  co_return co_await publish_frames(input, hub.engine(), **publisher);
}

/// The JPEGs of POST /encode. Most clients read nothing until they have sent a body of known
/// length, so its JPEGs are held, up to a limit. That also lets the status tell of a late fault.
class EncodedAnswer {
 public:
  static constexpr std::size_t kMaxHeldBytes = 64'000'000;

  explicit EncodedAnswer(const Exchange& exchange) : exchange_(exchange) {
    if (exchange.request.content_length)
      held_ = std::make_shared<Buffer>(kMaxHeldBytes, Buffer::Pages::small,
                                       exchange.service.hub.engine().limits.memory);
  }

  Task<Result<>> add(const Packet& packet) {
    ++frames_;
    codec_ = packet.codec;
    if (hold(packet.bytes)) co_return Result<>();
    if (!std::exchange(streaming_, true)) {
      const Response response{
          .content_type = sequence_type(),
          .headers = fmt::format("{}{}", exchange_.cors_headers,
                                 chunked() ? "Transfer-Encoding: chunked\r\n" : "")};
      const std::string head = response_head(response, std::nullopt, false);
      Result<> written = co_await exchange_.connection.write(head);
      if (written && held_bytes_ > 0) written = co_await write_chunk(held());
      held_.reset();
      if (!written) co_return written;
    }
    co_return co_await write_chunk(packet.bytes);
  }

  /// Once it is streaming, a fault can show only as a missing last chunk.
  Answer finish(Result<> outcome, bool raw) {
    if (outcome && frames_ == 0)
      outcome = Error{Error::Code::cut_frame, "the body has no frame: send at least one"};
    std::optional<Response> response;
    if (!outcome) response = logged_refusal(exchange_.connection.peer(), outcome.error());
    if (outcome && streaming_) std::ignore = co_await write_chunk({});
    if (streaming_) co_return std::nullopt;
    if (!outcome) co_return response;
    co_return Response{
        .content_type = raw && frames_ == 1 ? codec_info(codec_).frame_type : sequence_type(),
        .packet = {.bytes = held(), .buffer = held_}};
  }

 private:
  [[nodiscard]] std::string_view sequence_type() const { return codec_info(codec_).sequence_type; }
  [[nodiscard]] bool chunked() const { return exchange_.request.reads_chunks; }
  [[nodiscard]] std::span<const std::uint8_t> held() const { return {held_->data(), held_bytes_}; }

  bool hold(std::span<const std::uint8_t> jpeg) {
    const std::size_t total = held_bytes_ + jpeg.size();
    if (!held_ || total > kMaxHeldBytes || !held_->charge(total, kNewcomerPriority)) return false;
    std::ranges::copy(jpeg, held_->data() + std::exchange(held_bytes_, total));
    return true;
  }

  Task<Result<>> write_chunk(std::span<const std::uint8_t> bytes) {
    const std::string head = chunked() ? chunk_head(bytes.size()) : "";
    co_return co_await exchange_.connection.write(head, bytes, chunked() ? "\r\n" : "");
  }

  const Exchange& exchange_;
  std::shared_ptr<Buffer> held_;
  std::size_t held_bytes_ = 0;
  std::uint64_t frames_ = 0;
  Codec codec_ = Codec::jpeg;
  bool streaming_ = false;
};

}  // namespace

Answer put_stream(const Exchange& exchange) {
  const Result<std::uint64_t> frames = co_await publish_body(exchange);
  co_return frames ? json_response(published_json(*exchange.name, *frames))
                   : logged_refusal(exchange.connection.peer(), frames.error());
}

Answer post_encode(const Exchange& exchange) {
  Hub& hub = exchange.service.hub;
  const Result<Options> options = hub.options_for("", exchange.request.target.query);
  const Result<> allowed = options ? RoundTrip::check(options->output) : options.error();
  if (!allowed) co_return logged_refusal(exchange.connection.peer(), allowed.error());

  Body body(exchange.connection, exchange.request);
  FrameInput input(body, options->input, exchange.service);
  EncodedAnswer answer(exchange);
  RoundTrip trip(exchange.connection, {input, exchange.service, "", options->output});
  RoundTrip::Send send = [&answer](const Packet& packet) { return answer.add(packet); };
  Result<> outcome = co_await trip.run(std::move(send));
  co_return co_await answer.finish(std::move(outcome), input.reader().raw());
}

}  // namespace mjpegd
