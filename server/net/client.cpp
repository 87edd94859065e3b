#include "server/net/client.h"

#include <algorithm>
#include <boost/asio/connect.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <cctype>
#include <vector>

#include "encoder/base/invariant.h"
#include "server/log/errors.h"
#include "server/net/body.h"

namespace mjpegd {
namespace {

constexpr std::size_t kMaxResponseHead = 16384;
/// A long write goes out in pieces, so that each counts as progress.
constexpr std::size_t kWritePieceBytes = 1 << 20;
/// Only for the kernel's keep-alive probes, since a client's waits have limits of their own.
constexpr std::chrono::seconds kClientIdleTimeout{60};

Error closed_by_server() { return errors::io("it closed the connection"); }
Error not_http() { return errors::bad_header("it does not answer in HTTP"); }

/// Whether a line that starts so is a JPEG or a boundary, and neither a header nor a chunk's size.
bool starts_pictures(std::string_view start) {
  return start.starts_with('\xFF') || start.starts_with('-');
}

/// Whether these bytes start with a header's name and its colon.
bool starts_header(std::string_view start) {
  const auto end = std::ranges::find_if_not(
      start, [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; });
  return !starts_pictures(start) && end != start.begin() && end != start.end() && *end == ':';
}

}  // namespace

class Client::State : public std::enable_shared_from_this<State> {
 public:
  explicit State(const asio::any_io_executor& executor)
      : resolver(executor), socket(executor), timer_(executor, Clock::time_point::max()) {}

  void set_limit(std::chrono::seconds limit, bool renewed_by_progress) {
    limit_ = limit;
    renewed_ = renewed_by_progress;
    deadline_ = Clock::now() + limit;
    // Moving the timer takes a system call, so one that is too early is left to fire.
    if (!closed && deadline_ < timer_.expiry()) start_timer();
  }

  void lift_limit() {
    renewed_ = false;
    deadline_ = Clock::time_point::max();
    timer_.expires_at(deadline_);
  }

  void note_progress() {
    if (renewed_) set_limit(limit_, true);
  }

  /// A wait that the limit has ended fails with a message that says only that the socket is closed.
  [[nodiscard]] Error explain(const Error& error) const {
    if (!overdue_) return error;
    return errors::io("no answer in {} s", limit_.count());
  }

  void close() {
    closed = true;
    lift_limit();
    resolver.cancel();
    boost::system::error_code ignored;
    socket.close(ignored);
    if (connection) connection->close();
  }

  asio::ip::tcp::resolver resolver;
  asio::generic::stream_protocol::socket socket;  ///< Until it has connected.
  std::optional<Connection> connection;
  std::optional<Body> body;
  bool closed = false;

 private:
  using Clock = std::chrono::steady_clock;

  void start_timer() {
    timer_.expires_at(deadline_);
    timer_.async_wait([weak = weak_from_this()](boost::system::error_code cancelled) {
      const std::shared_ptr<State> self = weak.lock();
      // A timer that has fired can't be cancelled, so it may have been moved since.
      if (!self || cancelled || self->timer_.expiry() > Clock::now()) return;
      if (self->deadline_ > Clock::now()) return self->start_timer();
      self->overdue_ = true;
      self->close();
    });
  }

  asio::steady_timer timer_;
  Clock::time_point deadline_ = Clock::time_point::max();
  std::chrono::seconds limit_{0};
  bool renewed_ = false;
  bool overdue_ = false;
};

Client::Client(const asio::any_io_executor& executor, Server server)
    : server_(std::move(server)), state_(std::make_shared<State>(executor)) {}

Client::~Client() = default;

void Client::limit_time(std::chrono::seconds from_now) { state_->set_limit(from_now, false); }
void Client::limit_silence(std::chrono::seconds without_progress) {
  state_->set_limit(without_progress, true);
}
void Client::lift_limit() { state_->lift_limit(); }
void Client::close() { state_->close(); }

Task<Result<>> Client::connect() {
  using asio::ip::tcp;
  if (state_->closed) co_return state_->explain(closed_by_server());
  if (state_->connection) co_return Result<>();

  const Address& address = server_.proxy ? *server_.proxy : server_.address;
  boost::system::error_code error;
  auto wait = asio::redirect_error(asio::use_awaitable, error);
  std::vector<asio::generic::stream_protocol::endpoint> endpoints;
  if (address.path.empty()) {
    // A number needs no lookup, and so none of the thread that Asio starts for those.
    endpoints.emplace_back(
        tcp::endpoint(asio::ip::make_address(address.host, error), address.port));
  } else {
    endpoints.emplace_back(asio::local::stream_protocol::endpoint(address.path));
  }
  if (error) {
    const std::string port = std::to_string(address.port);
    const auto found = co_await state_->resolver.async_resolve(address.host, port, wait);
    endpoints.clear();
    for (const auto& entry : found) endpoints.emplace_back(entry.endpoint());
  }
  if (!error && !state_->closed) co_await asio::async_connect(state_->socket, endpoints, wait);
  if (error || state_->closed) co_return state_->explain(errors::io(error.message()));

  Connection& connection = state_->connection.emplace(
      state_->socket.get_executor(), state_->socket.release(), address.host, kClientIdleTimeout);
  connection.expect_silence();
  state_->body.emplace(connection, Body::Extent{});
  co_return server_.tls && !server_.proxy ? start_tls() : Result<>();
}

Result<> Client::start_tls() {
  return state_->connection->open_tls(
      *server_.tls, server_.tls_name.empty() ? server_.address.host : server_.tls_name);
}

Task<Result<HttpResponseHead>> Client::open_tunnel(Fields headers) {
  const std::string host = to_string(server_.address);
  HttpRequest request = {.method = "CONNECT", .target = host, .headers = std::move(headers)};
  Result<HttpResponseHead> head = co_await exchange(std::move(request), host);
  if (!head || head->status != 200) co_return head;
  // Bytes that came with the proxy's answer would pass for the verified server's.
  const Result<std::string_view> early = co_await state_->connection->peek(0);
  if (!early || !early->empty()) co_return not_http();
  state_->body.emplace(*state_->connection, Body::Extent{});
  CO_TRY(start_tls());
  co_return head;
}

Task<Result<HttpResponseHead>> Client::request(HttpRequest request) {
  invariant(!server_.tls || !server_.proxy || (state_->connection && state_->connection->secure()),
            "a request for a TLS server goes through a proxy only in a tunnel");
  std::string host =
      server_.address.path.empty() ? to_string(server_.address) : server_.address.host;
  const std::string_view usual_port = server_.tls ? ":443" : ":80";
  if (host.ends_with(usual_port)) host.resize(host.size() - usual_port.size());
  return exchange(std::move(request), std::move(host));
}

Task<Result<HttpResponseHead>> Client::exchange(HttpRequest request, std::string host) {
  std::string text =
      fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\n", request.method, request.target, host);
  for (const auto& [name, value] : request.headers) text += fmt::format("{}: {}\r\n", name, value);
  if (request.method != "GET" && request.method != "CONNECT")
    text += fmt::format("Content-Length: {}\r\n", request.body.size());
  text += "\r\n" + request.body;

  Result<> going = co_await connect();
  if (going) going = co_await write(bytes_of(text));
  if (!going) co_return going.error();
  co_return co_await read_response_head(request.to_camera);
}

Task<Result<std::string_view>> Client::peek(std::size_t count) {
  const Result<std::string_view> start = co_await state_->connection->peek(count);
  if (!start) co_return state_->explain(start.error());
  co_return start;
}

/// Gives 0, and leaves the answer unread, if a camera's starts with something else than a status.
Task<Result<int>> Client::read_status(bool from_camera) {
  constexpr std::string_view kBlanks("\r\n\t \0", 5);
  constexpr std::size_t kLeastLine = 12;
  for (std::size_t blanks = 0; blanks < kMaxResponseHead; ++blanks) {
    const Result<std::string_view> start = co_await peek(kLeastLine);
    if (!start) co_return start.error();
    if (start->empty()) co_return state_->explain(closed_by_server());
    if (kBlanks.find(start->front()) != std::string_view::npos) {
      state_->connection->skip(1);
      continue;
    }
    const std::string word = lower(start->substr(0, 5));
    if (word != "http/" && word != "http " && !word.starts_with("icy ")) {
      if (from_camera && word != "rtsp/") co_return 0;
      break;
    }
    const Result<std::string> line = co_await read_line(kMaxResponseHead);
    if (!line) co_return line.error();
    std::string_view text = trimmed(*line);
    take_word(text);
    const std::optional<std::int64_t> status = parse_integer(take_word(text), 100, 599);
    if (!status && !from_camera) break;
    co_return static_cast<int>(status.value_or(200));
  }
  co_return not_http();
}

/// Beast's parser would refuse what cameras send: bare line feeds, stray lines, no status, and a
/// first boundary or a JPEG with no blank line before it.
Task<Result<HttpResponseHead>> Client::read_response_head(bool from_camera) {
  HttpResponseHead head;
  bool open_ended = false;
  for (std::size_t left = kMaxResponseHead;;) {
    if (left == 0) co_return not_http();
    if (head.status == 0) {
      const Result<int> status = co_await read_status(from_camera);
      if (!status) co_return status.error();
      // With no status, the headers may be those of a first part, whose length is not the whole's.
      open_ended = *status == 0;
      head.status = open_ended ? 200 : *status;
      constexpr std::size_t kLongestName = 40;
      const Result<std::string_view> start = co_await peek(open_ended ? kLongestName : 0);
      if (!start) co_return start.error();
      if (open_ended && !starts_header(*start)) break;
    }
    const Result<std::string_view> start = co_await peek(1);
    if (!start) co_return start.error();
    if (head.status >= 200 && starts_pictures(*start)) {
      open_ended |= start->starts_with('-');
      break;
    }
    const Result<std::string> line = co_await read_line(left);
    if (!line) co_return line.error();
    left -= line->size();
    std::string_view text = trimmed(*line);
    if (text.empty()) {
      if (head.status >= 200) break;
      head = {};
      continue;
    }
    const std::string name = lower(trimmed(take_until(text, ':')));
    const std::string value = one_line(trimmed(text));
    if (name == "content-length") head.content_length = parse_integer(value, 0, INT64_MAX);
    if (name == "content-type") head.content_type = lower(value);
    if (name == "transfer-encoding") head.chunked = lower(value).ends_with("chunked");
    head.headers.push_back({name, value});
  }
  // A stream of parts ends with its connection, whatever length it claims.
  if (head.chunked || open_ended || head.content_type.starts_with("multipart/"))
    head.content_length.reset();
  // Some cameras announce chunks, and send none.
  if (from_camera && head.chunked && head.status == 200) {
    const Result<std::string_view> start = co_await peek(1);
    if (!start) co_return start.error();
    head.chunked = !starts_pictures(*start);
  }
  state_->body.emplace(*state_->connection, Body::Extent{head.chunked, head.content_length});
  co_return head;
}

Task<Result<std::size_t>> Client::read_body(ReadSpace space) {
  const Result<std::size_t> came = co_await state_->body->read(space);
  if (!came) co_return state_->explain(came.error());
  if (*came == 0 && state_->closed) co_return state_->explain(closed_by_server());
  state_->note_progress();
  co_return came;
}

Task<Result<std::string>> Client::read_line(std::size_t limit) {
  Result<std::string> line = co_await state_->connection->read_line(limit);
  if (!line) co_return state_->explain(line.error());
  if (line->size() == limit && !line->ends_with('\n'))
    co_return errors::bad_header("it sent a line of over {} bytes", limit);
  if (!line->ends_with('\n')) co_return closed_by_server();
  state_->note_progress();
  co_return line;
}

Task<Result<>> Client::read(std::span<std::uint8_t> space) {
  while (!space.empty()) {
    const ReadSpace rest = {space, {}};
    const Result<std::size_t> came = co_await state_->connection->read(rest);
    if (!came || *came == 0) co_return state_->explain(came ? closed_by_server() : came.error());
    state_->note_progress();
    space = space.subspan(*came);
  }
  co_return Result<>();
}

Task<Result<>> Client::write(std::span<const std::uint8_t> bytes) {
  while (!bytes.empty()) {
    const auto piece = bytes.first(std::min(bytes.size(), kWritePieceBytes));
    const Result<> written = co_await state_->connection->write("", piece);
    if (!written) co_return state_->explain(written.error());
    state_->note_progress();
    bytes = bytes.subspan(piece.size());
  }
  co_return Result<>();
}

}  // namespace mjpegd
