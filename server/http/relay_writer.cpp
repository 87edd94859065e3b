// Video for another node, whose Relay reads it. Any JPEG may go as a patch.

#include "server/cluster/messages.h"
#include "server/http/handlers.h"
#include "server/http/video.h"
#include "server/http/viewer_query.h"

namespace mjpegd {
namespace {

class RelayWriter final : public VideoWriter {
 public:
  std::string opening(const ViewerList::Listing& /*viewer*/) override {
    return response_head({.content_type = "application/octet-stream"}, std::nullopt, false);
  }
  Part wrap(Packet packet) override { return {relay_head(packet), std::move(packet)}; }
  std::string between_packets() override { return "\n"; }
};

}  // namespace

Answer get_relay(const Exchange& exchange) {
  RelayWriter writer;
  const VideoRoute route = {.pacing = {.heartbeat = kRelayHeartbeat},
                            .reader = Reader::Kind::node,
                            .patches = true,
                            .patchable = query_value(exchange.request, "delta") == "on"};
  co_return co_await send_video(exchange, route, writer);
}

}  // namespace mjpegd
