#pragma once

#include "server/http/exchange.h"

/// The routes that send pictures until the viewer leaves or the stream ends. Each frame is the
/// newest at the moment when the viewer can take one. Output keys in the query choose the
/// rendition.
namespace mjpegd {

Answer send_multipart(const Exchange& exchange, Codec codec);

template <Codec kCodec>
Answer get_video(const Exchange& exchange) {
  return send_multipart(exchange, kCodec);
}

Answer get_websocket(const Exchange& exchange);

/// For another node. It also ends when the frames are no longer here, so that no two nodes can
/// relay from each other.
Answer get_relay(const Exchange& exchange);

}  // namespace mjpegd
