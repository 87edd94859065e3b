#include "server/tcp/protocol.h"

#include "proto/hello.h"
#include "proto/reply.h"
#include "proto/y4m.h"
#include "server/log/log.h"
#include "server/security/origin.h"
#include "server/service/round_trip.h"
#include "server/service/wrong_token.h"
#include "server/tcp/status_reply.h"

namespace mjpegd {
namespace {

/// Long enough for a sender that reads only when it has sent all.
constexpr std::chrono::seconds kTcpLinger{5};

/// A sender of plain Y4M does not read, and an unread byte would turn its close into a reset that
/// discards frames. So nothing is written before this is known to be false.
Task<Result<bool>> starts_as_y4m(Connection& connection, Connection::Clock::time_point deadline) {
  for (std::size_t count = 1;; ++count) {
    const Result<std::string_view> start = co_await connection.peek(count, deadline);
    if (!start) co_return start.error();
    if (start->empty()) co_return errors::io("nothing came: send Y4M or a hello");
    if (start->starts_with(kY4mMagic)) co_return true;
    if (start->size() < count || !kY4mMagic.starts_with(*start)) co_return false;
  }
}

Task<Result<Hello>> read_hello(Connection& connection, Connection::Clock::time_point deadline) {
  const Result<std::string> line = co_await connection.read_line(kMaxHello, deadline);
  if (!line) co_return line.error();
  if (line->ends_with('\n') || !line->starts_with(kHelloMagic)) co_return parse_hello(*line);
  co_return errors::bad_header("the hello has no end: finish it with a line feed within {} bytes",
                               kMaxHello);
}

std::string accepted_line(const std::string& name, const Recipe& recipe) {
  Fields accepted = show_options(recipe);
  accepted.insert(accepted.begin(), {"name", name});
  return ok_line(accepted);
}

/// All of a reply with frames but an ERROR line.
class Reply {
 public:
  Reply(Connection& connection, const Hello& hello)
      : connection_(connection), framed_(hello.reply == ReplyMode::frames) {}

  Task<Result<>> run(const Service& service, const std::string& name,
                     const RoundTrip::Setup& setup) {
    const std::string accepted = accepted_line(name, setup.recipe);
    RoundTrip trip(connection_, service, name);
    RoundTrip::Send send = [this](const Packet& packet) { return send_frame(packet); };
    Result<> going = co_await say(accepted);
    if (going) going = co_await trip.run(setup, std::move(send));
    if (going) going = co_await say(end_line(frames_, bytes_));
    co_return going;
  }

 private:
  Task<Result<>> say(std::string line, std::span<const std::uint8_t> jpeg = {}) {
    if (!framed_) line.clear();
    co_return co_await connection_.write(line, jpeg);
  }

  Task<Result<>> send_frame(const Packet& packet) {
    bytes_ += packet.bytes.size();
    return say(frame_line(frames_++, packet), packet.bytes);
  }

  Connection& connection_;
  bool framed_;
  std::uint64_t frames_ = 0;
  std::uint64_t bytes_ = 0;
};

/// `caller` is null on a stream's own port, which takes no token.
Task<Result<>> take_frames(Connection& connection, const Service& service, const Hello& hello,
                           const Caller* caller) {
  Hub& hub = service.hub;
  Result<Options> options = hub.options_for(hello.name, hello.keys);
  if (!options) co_return options.error();
  const bool replying = hello.wants_frames_back();
  if (Result<> whole = RoundTrip::check(options->output); replying && !whole) co_return whole;

  StatusReply status(connection, hello.demand);
  Result<std::unique_ptr<Publisher>> publisher;
  if (!hello.name.empty()) {
    const Producer producer{.origin = connection.peer(),
                            .keys = hello.keys,
                            .dismiss = connection.stopper(),
                            .on_demand = status.on_demand()};
    publisher = co_await service.cluster.claim(hello.name, producer);
    if (!publisher) co_return publisher.error();
    // The other nodes may have told of the stream's tokens meanwhile.
    CO_TRY(caller != nullptr ? service.tokens.check(Right::publish, *caller, hello.name)
                             : Result<>());
  }

  // Frames that only come back are converted as a file is, whatever their speed.
  options->input.live = !hello.name.empty();
  Body raw(connection, {});
  FrameInput input(raw, options->input, service);
  if (replying) {
    Reply reply(connection, hello);
    const RoundTrip::Setup setup{input, options->output, publisher->get()};
    co_return co_await reply.run(service, hello.name, setup);
  }
  if (hello.reply == ReplyMode::none) {
    const Result<std::uint64_t> frames = co_await publish_frames(input, hub.engine(), **publisher);
    co_return frames ? Result<>() : frames.error();
  }
  const std::string accepted = accepted_line(hello.name, options->output);
  const Result<std::uint64_t> frames =
      co_await status.run(accepted, input, hub.engine(), **publisher);
  if (!frames) co_return frames.error();
  publisher->reset();  // A producer that reads the end may claim the name again at once.
  const std::string end = end_line(*frames, 0);
  co_return co_await connection.write(end);
}

void log_refusal(const Connection& connection, const Error& error) {
  log::refusal("TCP {}: {}", connection.peer(), error.message);
}

Task<> say_error(Connection& connection, const Error& error, bool lingers = true) {
  const std::string line = error_line(error);
  const Result<> written = co_await connection.write(line);
  if (written && lingers) co_await connection.linger(kTcpLinger);
}

Task<> serve_tcp(Connection& connection, const Service& service) {
  const Connection::Clock::time_point deadline = Connection::Clock::now() + kOpeningTimeout;
  const Result<bool> plain = co_await starts_as_y4m(connection, deadline);
  if (!plain) {
    log::debug("TCP {}: {}", connection.peer(), plain.error().message);
    co_return;
  }

  Result<Hello> hello = Hello{.name = std::string(kDefaultStream)};
  if (!*plain) hello = co_await read_hello(connection, deadline);
  const Caller caller = {hello ? hello->token : "", connection.on_this_machine};
  Result<> outcome =
      hello ? service.tokens.check(Right::publish, caller, hello->name) : hello.error();
  const bool guessed = hello && !outcome && service.tokens.role_of(hello->token) == Role::unknown;
  if (outcome) {
    end_with_right_to_publish(connection, service, caller, hello->name);
    outcome = co_await take_frames(connection, service, *hello, &caller);
  }
  if (outcome && hello->reply != ReplyMode::none) co_await connection.linger(kTcpLinger);
  if (outcome) co_return;

  log_refusal(connection, outcome.error());
  bool lingers = true;
  if (guessed) lingers = co_await delay_wrong_token(connection, service);
  if (!*plain) co_await say_error(connection, outcome.error(), lingers);
}

Task<> refuse_silently(Connection& connection, const Error& error) {
  log_refusal(connection, error);
  co_return;
}

Task<> serve_listen(Connection& connection, const Service& service, std::string name) {
  std::optional<bool> browser;
  for (std::size_t count = 1; !browser; ++count) {
    const Result<std::string_view> start = co_await connection.peek(count);
    if (!start || start->size() < count) co_return;
    browser = starts_as_browser(*start);
  }
  const Hello hello{.name = std::move(name)};
  Result<> outcome =
      errors::forbidden("the port of stream {} takes bare frames: use the --http port", hello.name);
  if (!*browser) outcome = co_await take_frames(connection, service, hello, nullptr);
  if (!outcome) log_refusal(connection, outcome.error());
}

Task<> refuse_tcp(Connection& connection, const Error& error) {
  log_refusal(connection, error);
  const Connection::Clock::time_point deadline = Connection::Clock::now() + kTcpLinger;
  const Result<bool> plain = co_await starts_as_y4m(connection, deadline);
  if (plain && !*plain) co_await say_error(connection, error);
}

}  // namespace

Protocol tcp_protocol(const Service& service) {
  return {[&service](Connection& connection) { return serve_tcp(connection, service); },
          refuse_tcp};
}

Protocol listen_protocol(const Service& service, const std::string& name) {
  return {
      [&service, name](Connection& connection) { return serve_listen(connection, service, name); },
      refuse_silently};
}

}  // namespace mjpegd
