#include "server/cluster/relay.h"

#include <fmt/core.h>

#include "server/log/log.h"

namespace mjpegd {
namespace {

constexpr std::size_t kIdleRelayBuffers = 4;

}  // namespace

Relay::Relay(const asio::any_io_executor& executor, const Node& owner,
             std::shared_ptr<const Credentials> credentials, std::string name,
             std::shared_ptr<Rendition> rendition)
    : owner_(owner.address),
      name_(std::move(name)),
      rendition_(std::move(rendition)),
      link_(executor, owner, std::move(credentials)) {}

Task<> Relay::run() {
  const Error reason = co_await pass_packets();
  log::debug(fmt::format("stream {}: the relay from {} ended: {}", name_, to_string(owner_),
                         reason.message));
  rendition_->relay(reason);
}

Task<Error> Relay::pass_packets() {
  const RenditionStatus wanted = rendition_->status();
  NodeRequest request{.target = {"/peer/streams/" + name_, wanted.change}};
  if (wanted.pinned) request.target.query.push_back({"pinned", "1"});
  const Result<NodeAnswer> answer = co_await link_.ask(request);
  if (!answer) co_return answer.error();
  if (answer->status != 200) co_return refusal_in(*answer);

  const Error broken{Error::Code::io,
                     fmt::format("node {} has stopped sending", to_string(owner_))};
  BufferPool buffers(kIdleRelayBuffers);
  while (true) {
    const Result<std::string> line = co_await link_.read_line();
    if (line && *line == "\n") continue;
    std::optional<RelayHead> head = line ? parse_relay_head(*line) : std::nullopt;
    if (!head) co_return broken;
    // Powers of two, so that frames of about one size can use each other's buffers.
    const std::shared_ptr<Buffer> buffer = buffers.acquire(std::bit_ceil(head->bytes));
    if (!buffer) co_return Error{Error::Code::out_of_memory, "no memory for a relayed frame"};
    const std::span bytes(buffer->data(), head->bytes);
    if (const Result<> came = co_await link_.read(bytes); !came) co_return broken;
    head->packet.bytes = bytes;
    head->packet.buffer = buffer;
    rendition_->relay(head->packet);
  }
}

}  // namespace mjpegd
