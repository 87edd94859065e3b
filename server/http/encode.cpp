// POST /encode, which returns the frames of its body.

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>
#include <utility>

#include "encoder/codecs.h"
#include "server/http/handlers.h"
#include "server/log/errors.h"
#include "server/net/body.h"
#include "server/service/round_trip.h"

namespace mjpegd {

/// What a connection keeps between calls, since making it anew costs more than a small picture.
/// Meanwhile it holds only idle buffers, which the budget counts and may take back.
class KeptEncoder : NoCopy {
 public:
  KeptEncoder(Connection& connection, const Service& service)
      : service_(service), trip_(connection, service, "") {}

  /// Gives whether the frames were raw ones.
  Task<Result<bool>> encode(Body& body, const Options& options, RoundTrip::Send send) {
    if (input_ && input_options_ == options.input) {
      input_->read_from(body);
    } else {
      input_options_ = options.input;
      input_.emplace(body, options.input, service_);
    }
    const RoundTrip::Setup setup = {*input_, options.output};
    const Result<> outcome = co_await trip_.run(setup, std::move(send));
    const bool raw = input_->reader().raw();
    input_->restart();
    if (!outcome) co_return outcome.error();
    co_return raw;
  }

 private:
  const Service& service_;
  InputOptions input_options_;
  std::optional<FrameInput> input_;
  RoundTrip trip_;
};

namespace {

/// An answer that waits for the end of its request. Such memory can't be reclaimed, so all of them
/// together take a quarter of the budget at most.
class HeldAnswer : NoCopy {
 public:
  explicit HeldAnswer(const Service& service)
      : budget_(service.hub.engine().limits.memory), all_held_(service.replies.held_bytes) {}
  ~HeldAnswer() { all_held_ -= bytes().size(); }

  /// False if there is no room. A lone packet is not copied.
  bool append(const Packet& packet) {
    const std::size_t total = bytes().size() + packet.bytes.size();
    if (total > kMaxBytes || all_held_ + packet.bytes.size() > budget_->limit() / 4) return false;
    if (bytes().empty()) {
      held_ = packet;
    } else {
      if (!joined_) joined_ = std::make_shared<Buffer>(kMaxBytes, Buffer::Pages::small, budget_);
      if (!joined_->charge(total, kNewcomerPriority)) return false;
      if (held_.buffer != joined_) std::ranges::copy(bytes(), joined_->data());
      std::ranges::copy(packet.bytes, joined_->data() + bytes().size());
      held_ = {.bytes = {joined_->data(), total}, .buffer = joined_};
    }
    all_held_ += packet.bytes.size();
    return true;
  }

  [[nodiscard]] const Buffer* buffer() const { return held_.buffer.get(); }
  [[nodiscard]] std::span<const std::uint8_t> bytes() const { return held_.bytes; }

 private:
  static constexpr std::size_t kMaxBytes = 64'000'000;

  const std::shared_ptr<MemoryBudget> budget_;
  std::atomic<std::size_t>& all_held_;
  Packet held_;
  std::shared_ptr<Buffer> joined_;
};

std::string size_and_quality_headers(const Packet& packet) {
  std::string headers =
      fmt::format("X-Width: {}\r\nX-Height: {}\r\n", packet.format.width, packet.format.height);
  if (packet.quality > 0) headers += fmt::format("X-Quality: {}\r\n", packet.quality);
  return headers;
}

/// The JPEGs of one call. Most clients read nothing until they have sent a body of known length, so
/// its JPEGs are held, up to a limit. That also lets the status tell of a late fault.
class EncodedAnswer {
 public:
  explicit EncodedAnswer(const Exchange& exchange) : exchange_(exchange) {
    if (exchange.request.content_length) held_ = std::make_shared<HeldAnswer>(exchange.service);
  }

  Task<Result<>> add(const Packet& packet) {
    if (++frames_ == 1) headers_ = size_and_quality_headers(packet);
    codec_ = packet.codec;
    if (held_ && held_->append(packet)) co_return Result<>();
    if (!std::exchange(streaming_, true)) {
      const Request& request = exchange_.request;
      const Response response{.content_type = sequence_type(),
                              .headers = headers_ + exchange_.cors_headers +
                                         (chunked() ? "Transfer-Encoding: chunked\r\n" : "")};
      const bool has_end = request.chunked || request.content_length;
      const std::string head = response_head(response, std::nullopt, request.keep_alive && has_end);
      Result<> written = co_await exchange_.connection.write(head);
      if (written && held_ && !held_->bytes().empty())
        written = co_await write_chunk(held_->bytes());
      held_.reset();
      if (!written) co_return written;
    }
    co_return co_await write_chunk(packet.bytes);
  }

  /// Once it is streaming, a fault can show only as a missing last chunk.
  [[nodiscard]] std::optional<Response> fail(const Error& error) const {
    Response response = logged_refusal(exchange_.connection.peer(), error);
    if (streaming_) return std::nullopt;
    return response;
  }

  [[nodiscard]] Response finish(bool raw, bool body_read) const {
    if (streaming_)
      return {.text = chunked() ? chunk_head(0) + "\r\n" : "",
              .body_read = body_read,
              .head_sent = true};
    return {.content_type = raw && frames_ == 1 ? codec_info(codec_).frame_type : sequence_type(),
            .headers = headers_,
            .packet = {.bytes = held_->bytes(), .buffer = {held_, held_->buffer()}},
            .body_read = body_read};
  }

  [[nodiscard]] bool empty() const { return frames_ == 0; }

 private:
  [[nodiscard]] std::string_view sequence_type() const { return codec_info(codec_).sequence_type; }
  [[nodiscard]] bool chunked() const { return exchange_.request.reads_chunks; }

  Task<Result<>> write_chunk(std::span<const std::uint8_t> bytes) {
    const std::string head = chunked() ? chunk_head(bytes.size()) : "";
    co_return co_await exchange_.connection.write(head, bytes, chunked() ? "\r\n" : "");
  }

  const Exchange& exchange_;
  std::shared_ptr<HeldAnswer> held_;
  std::string headers_;  ///< They tell of the first frame.
  std::uint64_t frames_ = 0;
  Codec codec_ = Codec::jpeg;
  bool streaming_ = false;
};

}  // namespace

Answer post_encode(const Exchange& exchange) {
  Connection& connection = exchange.connection;
  const Service& service = exchange.service;
  const Result<RecipePatch> keys = RecipePatch::parse(exchange.request.target.query);
  const Result<Options> options = keys ? service.hub.options_for("", *keys) : keys.error();
  const Result<> allowed = options ? RoundTrip::check(options->output) : options.error();
  if (!allowed) co_return logged_refusal(connection.peer(), allowed.error());

  end_with_right_to_publish(connection, service, exchange.caller, "");
  if (!exchange.encoder) exchange.encoder = std::make_shared<KeptEncoder>(connection, service);
  Body body(connection, exchange.request.body_extent());
  EncodedAnswer answer(exchange);
  RoundTrip::Send send = [&answer](const Packet& packet) { return answer.add(packet); };
  Result<bool> raw = co_await exchange.encoder->encode(body, *options, std::move(send));
  if (raw && answer.empty()) raw = errors::cut_frame("the body has no frame: send at least one");
  if (!raw) co_return answer.fail(raw.error());
  bool body_read = false;
  if (exchange.request.keep_alive) body_read = co_await body.finish();
  co_return answer.finish(*raw, body_read);
}

}  // namespace mjpegd
