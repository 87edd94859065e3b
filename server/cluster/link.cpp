#include "server/cluster/link.h"

#include <fmt/core.h>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "server/http/json.h"

namespace mjpegd {
namespace {

constexpr std::size_t kMaxAnswerLine = 4096;
constexpr std::size_t kMaxAnswerHeaders = 64;
constexpr std::int64_t kMaxAnswerBody = std::int64_t{1} << 30;
/// Only for the kernel's probes: a link's waits have limits of their own.
constexpr std::chrono::seconds kLinkIdle{60};

Error closed_by_node() { return {Error::Code::io, "it closed the connection"}; }
Error not_a_node() {
  return {Error::Code::io, "it does not answer as a node: give --peers the --http addresses"};
}

}  // namespace

struct Link::State {
  explicit State(const asio::any_io_executor& executor) : dialling(executor), deadline(executor) {}

  void close() {
    closed = true;
    boost::system::error_code ignored;
    dialling.close(ignored);
    if (connection) connection->close();
  }

  asio::ip::tcp::socket dialling;
  std::optional<Connection> connection;
  asio::steady_timer deadline;
  bool closed = false;
  bool overdue = false;
  bool streaming = false;
};

Link::Link(const asio::any_io_executor& executor, Node node,
           std::shared_ptr<const Credentials> credentials)
    : node_(std::move(node)),
      credentials_(std::move(credentials)),
      state_(std::make_shared<State>(executor)) {}

void Link::close_after(std::chrono::seconds patience) {
  state_->deadline.expires_after(patience);
  state_->deadline.async_wait([weak = std::weak_ptr(state_)](boost::system::error_code cancelled) {
    if (const auto state = weak.lock(); state && !cancelled) {
      state->overdue = true;
      state->close();
    }
  });
}

Task<Result<NodeAnswer>> Link::ask(NodeRequest request, std::chrono::seconds patience) {
  close_after(patience);
  Result<NodeAnswer> answer = co_await exchange(request);
  state_->deadline.cancel();
  state_->streaming = answer && !answer->length;
  if (answer) co_return answer;
  close();
  co_return Error{
      Error::Code::io,
      fmt::format("node {} does not answer: {}", to_string(node_.address),
                  state_->overdue ? fmt::format("nothing came in {} s", patience.count())
                                  : answer.error().message)};
}

Task<Result<std::string>> Link::read_line() {
  if (state_->streaming) close_after(kLongestSilence);
  Result<std::string> line = co_await state_->connection->read_line(kMaxAnswerLine);
  if (line && !line->ends_with('\n')) co_return line->empty() ? closed_by_node() : not_a_node();
  co_return line;
}

Task<Result<>> Link::read(std::span<std::uint8_t> space) {
  while (!space.empty()) {
    if (state_->streaming) close_after(kLongestSilence);
    const ReadSpace rest = {space, {}};
    const Result<std::size_t> came = co_await state_->connection->read(rest);
    if (!came || *came == 0) co_return came ? closed_by_node() : came.error();
    space = space.subspan(*came);
  }
  co_return Result<>();
}

void Link::close() { state_->close(); }

Task<Result<>> Link::connect() {
  if (state_->closed) co_return closed_by_node();
  if (state_->connection) co_return Result<>();
  const asio::ip::tcp::endpoint endpoint(asio::ip::make_address(node_.address.host),
                                         node_.address.port);
  boost::system::error_code error;
  co_await state_->dialling.async_connect(endpoint,
                                          asio::redirect_error(asio::use_awaitable, error));
  if (error || state_->closed) co_return Error{Error::Code::io, error.message()};
  Connection& connection = state_->connection.emplace(
      state_->dialling.get_executor(), state_->dialling.release(), node_.host, kLinkIdle);
  connection.expect_silence();
  co_return credentials_->tls ? connection.open_tls(*credentials_->tls, node_.host) : Result<>();
}

Task<Result<NodeAnswer>> Link::exchange(const NodeRequest& request) {
  const std::string& token = credentials_->token;
  const std::string head = fmt::format(
      "{} {} HTTP/1.1\r\nHost: {}\r\n{}: {}{}{}\r\nContent-Length: {}\r\n\r\n", request.method,
      show_target(request.target), to_string(node_.address), kNodeHeader, credentials_->identity,
      token.empty() ? "" : "\r\nAuthorization: Bearer ", token, request.body.size());
  Result<> going = co_await connect();
  if (going) going = co_await state_->connection->write(head, bytes_of(request.body));
  if (!going) co_return going.error();

  Result<NodeAnswer> answer = co_await read_head();
  if (!answer || !answer->length) co_return answer;
  answer->body.resize(*answer->length);
  const std::span body(reinterpret_cast<std::uint8_t*>(answer->body.data()), answer->body.size());
  going = co_await read(body);
  if (!going) co_return going.error();
  co_return answer;
}

Task<Result<NodeAnswer>> Link::read_head() {
  NodeAnswer answer;
  while (answer.headers.size() < kMaxAnswerHeaders) {
    const Result<std::string> line = co_await read_line();
    if (!line) co_return line.error();
    std::string_view rest = *line;
    rest = take_until(rest, '\r');
    if (answer.status == 0) {
      const bool http = take_word(rest).starts_with("HTTP/1.");
      answer.status = static_cast<int>(parse_integer(take_word(rest), 200, 599).value_or(0));
      if (!http || answer.status == 0) break;
    } else if (rest.empty()) {
      co_return answer;
    } else {
      const std::string name = lower(take_until(rest, ':'));
      if (rest.starts_with(' ')) rest.remove_prefix(1);
      answer.headers.push_back({name, one_line(rest)});
      if (name != "content-length") continue;
      answer.length = parse_integer(rest, 0, kMaxAnswerBody);
      if (!answer.length) break;
    }
  }
  co_return not_a_node();
}

Error refusal_in(const NodeAnswer& answer) {
  Result<Fields> fields = parse_json_fields(answer.body);
  const std::optional<std::string> message = fields ? take_field(*fields, "message") : std::nullopt;
  if (!message) return not_a_node();
  if (answer.status == 401 || answer.status == 403)
    return {Error::Code::io, "it refuses our token: give all nodes the same --admin-token"};
  return {answer.status == 400   ? Error::Code::bad_option
          : answer.status == 503 ? Error::Code::unavailable
                                 : Error::Code::io,
          one_line(*message)};
}

}  // namespace mjpegd
