#include "server/tcp/protocol.h"

#include "proto/hello.h"
#include "proto/reply.h"
#include "server/log.h"
#include "server/tcp/reply_session.h"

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
    if (start->empty()) co_return Error{Error::Code::io, "nothing came: send Y4M or a hello"};
    if (start->starts_with(kY4mMagic)) co_return true;
    if (start->size() < count || !kY4mMagic.starts_with(*start)) co_return false;
  }
}

Task<Result<Hello>> read_hello(Connection& connection, Connection::Clock::time_point deadline) {
  const Result<std::string> line = co_await connection.read_line(kMaxHello, deadline);
  if (!line) co_return line.error();
  if (line->ends_with('\n') || !line->starts_with(kHelloMagic)) co_return parse_hello(*line);
  co_return Error{
      Error::Code::bad_header,
      concat("the hello has no end: finish it with a line feed within ", kMaxHello, " bytes")};
}

Task<Result<>> take_frames(Connection& connection, Hub& hub, const Hello& hello) {
  const Result<Options> options = hub.options_for(hello.name, hello.options);
  if (!options) co_return options.error();

  Result<std::unique_ptr<Stream::Publisher>> publisher;
  if (!hello.name.empty()) {
    const bool replying = hello.reply != ReplyMode::none;
    const Producer producer{replying ? Producer::Kind::replying : Producer::Kind::pushing,
                            connection.peer(), options->output};
    publisher = co_await claim_stream(hub, hello.name, producer);
    if (!publisher) co_return publisher.error();
  }

  FrameReader reader(options->input, hub.config().max_frame_bytes);
  if (hello.reply != ReplyMode::none) {
    ReplySession session(connection, reader, hub.backend(), options->output, publisher->get());
    co_return co_await session.run(hello);
  }
  const Result<std::uint64_t> frames = co_await publish_frames(connection, reader, **publisher);
  if (!frames) co_return frames.error();
  co_return Result<>();
}

Task<> say_error(Connection& connection, const Error& error) {
  const std::string line = error_line(error);
  const Result<> written = co_await connection.write(line);
  if (written) co_await connection.linger(kTcpLinger);
}

Task<> serve_tcp(Connection& connection, Hub& hub) {
  const Connection::Clock::time_point deadline = Connection::Clock::now() + kOpeningTimeout;
  const Result<bool> plain = co_await starts_as_y4m(connection, deadline);
  if (!plain) {
    log::debug(concat("TCP ", connection.peer(), ": ", plain.error().message));
    co_return;
  }

  Result<Hello> hello = Hello{.name = std::string(kDefaultStream)};
  if (!*plain) hello = co_await read_hello(connection, deadline);
  Result<> outcome = hello ? Result<>() : hello.error();
  if (hello) outcome = co_await take_frames(connection, hub, *hello);
  if (outcome) co_return;

  log::warn(concat("TCP ", connection.peer(), ": ", outcome.error().message));
  if (!*plain) co_await say_error(connection, outcome.error());
}

Task<> refuse_tcp(Connection& connection, const Error& error) {
  log::warn(concat("TCP ", connection.peer(), ": ", error.message));
  const Connection::Clock::time_point deadline = Connection::Clock::now() + kTcpLinger;
  const Result<bool> plain = co_await starts_as_y4m(connection, deadline);
  if (plain && !*plain) co_await say_error(connection, error);
}

}  // namespace

Protocol tcp_protocol(Hub& hub) {
  return {[&hub](Connection& connection) { return serve_tcp(connection, hub); }, refuse_tcp};
}

}  // namespace mjpegd
