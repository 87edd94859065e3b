#include "server/cluster/node_client.h"

#include <bit>

#include "server/log/errors.h"
#include "server/net/json_fields.h"

namespace mjpegd {
namespace {

constexpr std::size_t kMaxAnswerBody = std::size_t{1} << 30;
constexpr std::size_t kIdleAnswerBuffers = 4;

Error not_a_node() {
  return errors::io("it does not answer as a node: give --peers the --http addresses");
}

}  // namespace

NodeClient::NodeClient(const asio::any_io_executor& executor, const Node& node,
                       std::shared_ptr<const Credentials> credentials,
                       std::shared_ptr<MemoryBudget> memory)
    : address_(node.address),
      credentials_(std::move(credentials)),
      buffers_(kIdleAnswerBuffers, std::move(memory)),
      client_(executor, {node.address, credentials_->tls, node.host}) {}

Task<Result<NodeAnswer>> NodeClient::ask(HttpRequest request, Priority priority,
                                         std::chrono::seconds patience) {
  client_.limit_time(patience);
  Result<NodeAnswer> answer = co_await exchange(std::move(request), priority);
  if (answer) {
    answer->head.content_length ? client_.lift_limit() : client_.limit_silence(kLongestSilence);
    co_return answer;
  }
  close();
  const Error& error = answer.error();
  if (error.code == Error::Code::out_of_memory) co_return error;
  co_return errors::io(
      "node {} does not answer: {}", to_string(address_),
      error.code == Error::Code::bad_header ? not_a_node().message : error.message);
}

Task<Result<std::string>> NodeClient::read_text(std::size_t bytes) {
  std::vector<std::uint8_t> text(bytes);
  CO_TRY(co_await client_.read(text));
  co_return std::string(text_of(text));
}

Task<Result<Packet>> NodeClient::read_packet(std::size_t bytes, Priority priority) {
  // Powers of two, so that packets of about one size can use each other's buffers.
  const auto buffer = buffers_.acquire(std::bit_ceil(bytes), bytes, priority);
  if (!buffer) co_return buffer.error();
  const std::span space((*buffer)->data(), bytes);
  CO_TRY(co_await client_.read(space));
  co_return Packet{.bytes = space, .buffer = *buffer};
}

Task<Result<NodeAnswer>> NodeClient::exchange(HttpRequest request, Priority priority) {
  request.headers.push_back({std::string(kNodeHeader), credentials_->identity});
  request.headers.push_back({std::string(kProtocolHeader), std::string(kNodeProtocol)});
  if (!credentials_->token.empty())
    request.headers.push_back({"Authorization", "Bearer " + credentials_->token});
  Result<HttpResponseHead> head = co_await client_.request(std::move(request));
  if (!head) co_return head.error();
  const std::size_t length = head->content_length.value_or(0);
  if (length > kMaxAnswerBody) co_return not_a_node();
  Result<Packet> body;
  if (length > 0) body = co_await read_packet(length, priority);
  if (!body) co_return body.error();
  co_return NodeAnswer{std::move(*head), std::move(*body)};
}

Error refusal_in(const NodeAnswer& answer) {
  Result<Fields> fields = parse_json_fields(answer.text());
  const std::optional<std::string> message = fields ? take_field(*fields, "message") : std::nullopt;
  if (!message) return not_a_node();
  const int status = answer.head.status;
  if (status == 401)
    return errors::io("it refuses our token: give all nodes the same --admin-token");
  return {status == 400   ? Error::Code::bad_option
          : status == 503 ? Error::Code::unavailable
                          : Error::Code::io,
          one_line(*message)};
}

Error other_protocol_refusal() {
  return errors::forbidden(
      "the nodes do not speak the same protocol: run one release of mjpegd on all of them, and "
      "give --peers their --http addresses");
}

}  // namespace mjpegd
