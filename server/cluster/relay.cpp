#include "server/cluster/relay.h"

#include <bit>

#include "proto/jpeg_patch.h"
#include "server/log/log.h"
#include "server/net/url.h"

namespace mjpegd {

Relay::Relay(const asio::any_io_executor& executor, Ends ends,
             std::shared_ptr<const Credentials> credentials, FrameLimits limits)
    : ends_(std::move(ends)),
      limits_(std::move(limits)),
      client_(executor, ends_.owner, std::move(credentials), limits_.memory),
      patched_(/*idle_limit=*/2, limits_.memory) {}

Task<> Relay::run() {
  const Error reason = co_await pass_packets();
  const bool over_limit =
      reason.code == Error::Code::bad_size || reason.code == Error::Code::out_of_memory;
  (over_limit ? log::refusal : log::debug)(fmt::format(
      "stream {}: the relay from {} ended: {}", ends_.stream, to_string(owner()), reason.message));
  ends_.feed->push(reason);
}

Task<Error> Relay::pass_packets() {
  const RenditionStatus wanted = ends_.rendition->status(Rendition::Clock::now());
  const Priority priority = ends_.rendition->is_streams_own() ? Priority::stream : Priority::viewer;
  Target target{fmt::format("{}/{}", kNodeStreamsPath, ends_.stream), wanted.keys.fields()};
  if (wanted.rung > 0) target.query.push_back({"rung", std::to_string(wanted.rung)});
  if (wanted.patchable) target.query.push_back({"delta", "on"});
  if (wanted.approved) target.query.push_back({"approved", "on"});
  if (ends_.rendition->is_watched()) target.query.push_back({"movement", "on"});
  if (wanted.only_links) target.query.push_back({"for_links", "on"});
  const HttpRequest request{.target = show_target(target)};
  const Result<NodeAnswer> answer = co_await client_.ask(request, priority);
  if (!answer) co_return answer.error();
  if (answer->head.status != 200) co_return refusal_in(*answer);

  const Error broken{Error::Code::io,
                     fmt::format("node {} has stopped sending", to_string(owner()))};
  while (true) {
    const Result<std::string> line = co_await client_.read_line();
    if (line && *line == "\n") continue;
    std::optional<RelayHead> head = line ? parse_relay_head(*line) : std::nullopt;
    if (!head) co_return broken;
    Packet& packet = head->packet;
    CO_TRY(limits_.check_pixels({packet.format.width, packet.format.height}));
    if (head->meta_bytes > 0) {
      Result<std::string> meta = co_await client_.read_text(head->meta_bytes);
      // It goes into headers as it is.
      if (!meta || one_line(*meta) != *meta) co_return broken;
      packet.stamp.meta = std::make_shared<const std::string>(std::move(*meta));
    }
    const Result<Packet> body = co_await client_.read_packet(head->bytes, priority);
    if (!body) co_return body.error().code == Error::Code::out_of_memory ? body.error() : broken;
    const Result<Packet> whole = whole_picture(*body, packet.codec, priority);
    if (!whole) co_return whole.error();
    last_ = *whole;
    packet.bytes = last_.bytes;
    packet.buffer = last_.buffer;
    ends_.feed->push(packet);
  }
}

Result<Packet> Relay::whole_picture(const Packet& message, Codec codec, Priority priority) {
  if (codec != Codec::jpeg || !jpeg_patch::is_patch(message.bytes)) return message;
  if (last_.bytes.empty()) return Error{Error::Code::io, "a patch came before any JPEG"};
  if (message.bytes.size() == sizeof jpeg_patch::kMark) return last_;
  const std::size_t size = TRY(jpeg_patch::patched_size(last_.bytes, message.bytes));
  if (size == 0) return Error{Error::Code::io, "a patch leaves no JPEG"};
  // The capacity is rounded up so that the buffer suits later JPEGs too.
  const std::shared_ptr<Buffer> buffer = TRY(patched_.acquire(std::bit_ceil(size), size, priority));
  jpeg_patch::apply(last_.bytes, message.bytes, buffer->data());
  return Packet{.bytes = {buffer->data(), size}, .buffer = buffer};
}

}  // namespace mjpegd
