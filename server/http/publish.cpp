#include "encoder/codecs.h"
#include "server/http/handlers.h"
#include "server/http/json.h"
#include "server/log/errors.h"
#include "server/net/body.h"
#include "server/service/round_trip.h"

namespace mjpegd {
namespace {

Task<Result<std::uint64_t>> publish_body(const Exchange& exchange) {
  end_with_right_to_publish(exchange.connection, exchange.service, exchange.caller, *exchange.name);
  Hub& hub = exchange.service.hub;
  const Result<RecipePatch> keys = RecipePatch::parse(exchange.request.target.query);
  Result<Options> options = keys ? hub.options_for(*exchange.name, *keys) : keys.error();
  if (!options) co_return options.error();
  const Producer producer{.origin = exchange.connection.peer(),
                          .keys = *keys,
                          .dismiss = exchange.connection.stopper()};
  const auto publisher = co_await exchange.service.cluster.claim(*exchange.name, producer);
  if (!publisher) co_return publisher.error();
  // The other nodes may have told of the stream's tokens meanwhile.
  CO_TRY(exchange.check(Right::publish, *exchange.name));
  Body body(exchange.connection, exchange.request.body_extent());
  // A body whose length is known is a file, however fast it comes.
  options->input.live = !exchange.request.content_length;
  FrameInput input(body, options->input, exchange.service, exchange.request.meta);
  co_return co_await publish_frames(input, hub.engine(), **publisher);
}

/// An answer that waits for the end of its request. Such memory can't be reclaimed, so all of them
/// together take a quarter of the budget at most.
class HeldAnswer : NoCopy {
 public:
  explicit HeldAnswer(const Service& service)
      : budget_(service.hub.engine().limits.memory),
        all_held_(service.replies.held_bytes),
        buffer_(kMaxBytes, Buffer::Pages::small, budget_) {}
  ~HeldAnswer() { all_held_ -= size_; }

  /// False if there is no room.
  bool append(std::span<const std::uint8_t> bytes) {
    const std::size_t total = size_ + bytes.size();
    if (total > kMaxBytes || all_held_ + bytes.size() > budget_->limit() / 4 ||
        !buffer_.charge(total, kNewcomerPriority))
      return false;
    all_held_ += bytes.size();
    std::ranges::copy(bytes, buffer_.data() + std::exchange(size_, total));
    return true;
  }

  [[nodiscard]] const Buffer& buffer() const { return buffer_; }
  [[nodiscard]] std::span<const std::uint8_t> bytes() const { return {buffer_.data(), size_}; }

 private:
  static constexpr std::size_t kMaxBytes = 64'000'000;

  const std::shared_ptr<MemoryBudget> budget_;
  std::atomic<std::size_t>& all_held_;
  Buffer buffer_;
  std::size_t size_ = 0;
};

/// The JPEGs of POST /encode. Most clients read nothing until they have sent a body of known
/// length, so its JPEGs are held, up to a limit. That also lets the status tell of a late fault.
class EncodedAnswer {
 public:
  explicit EncodedAnswer(const Exchange& exchange) : exchange_(exchange) {
    if (exchange.request.content_length) held_ = std::make_shared<HeldAnswer>(exchange.service);
  }

  Task<Result<>> add(const Packet& packet) {
    ++frames_;
    codec_ = packet.codec;
    if (held_ && held_->append(packet.bytes)) co_return Result<>();
    if (!std::exchange(streaming_, true)) {
      const Response response{
          .content_type = sequence_type(),
          .headers = fmt::format("{}{}", exchange_.cors_headers,
                                 chunked() ? "Transfer-Encoding: chunked\r\n" : "")};
      const std::string head = response_head(response, std::nullopt, false);
      Result<> written = co_await exchange_.connection.write(head);
      if (written && held_ && !held_->bytes().empty())
        written = co_await write_chunk(held_->bytes());
      held_.reset();
      if (!written) co_return written;
    }
    co_return co_await write_chunk(packet.bytes);
  }

  /// Once it is streaming, a fault can show only as a missing last chunk.
  Answer finish(Result<> outcome, bool raw) {
    if (outcome && frames_ == 0)
      outcome = errors::cut_frame("the body has no frame: send at least one");
    std::optional<Response> response;
    if (!outcome) response = logged_refusal(exchange_.connection.peer(), outcome.error());
    if (outcome && streaming_) std::ignore = co_await write_chunk({});
    if (streaming_) co_return std::nullopt;
    if (!outcome) co_return response;
    co_return Response{
        .content_type = raw && frames_ == 1 ? codec_info(codec_).frame_type : sequence_type(),
        .packet = {.bytes = held_->bytes(), .buffer = {held_, &held_->buffer()}}};
  }

 private:
  [[nodiscard]] std::string_view sequence_type() const { return codec_info(codec_).sequence_type; }
  [[nodiscard]] bool chunked() const { return exchange_.request.reads_chunks; }

  Task<Result<>> write_chunk(std::span<const std::uint8_t> bytes) {
    const std::string head = chunked() ? chunk_head(bytes.size()) : "";
    co_return co_await exchange_.connection.write(head, bytes, chunked() ? "\r\n" : "");
  }

  const Exchange& exchange_;
  std::shared_ptr<HeldAnswer> held_;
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
  const Result<RecipePatch> keys = RecipePatch::parse(exchange.request.target.query);
  const Result<Options> options = keys ? hub.options_for("", *keys) : keys.error();
  const Result<> allowed = options ? RoundTrip::check(options->output) : options.error();
  if (!allowed) co_return logged_refusal(exchange.connection.peer(), allowed.error());

  end_with_right_to_publish(exchange.connection, exchange.service, exchange.caller, "");
  Body body(exchange.connection, exchange.request.body_extent());
  FrameInput input(body, options->input, exchange.service);
  EncodedAnswer answer(exchange);
  RoundTrip trip(exchange.connection, {input, exchange.service, "", options->output});
  RoundTrip::Send send = [&answer](const Packet& packet) { return answer.add(packet); };
  Result<> outcome = co_await trip.run(std::move(send));
  co_return co_await answer.finish(std::move(outcome), input.reader().raw());
}

}  // namespace mjpegd
