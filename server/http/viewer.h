#pragma once

#include "server/http/exchange.h"

/// The routes that give pictures. Output keys in the query choose the rendition.
namespace mjpegd {

Answer get_snapshot(const Exchange& exchange);
Answer get_jp2_snapshot(const Exchange& exchange);

/// These go on until the viewer leaves or the stream ends. Each frame is the newest at the moment
/// when the viewer can take one.
Answer get_video(const Exchange& exchange);
Answer get_j2k_video(const Exchange& exchange);
Answer get_websocket(const Exchange& exchange);
/// For another node. It also ends when the frames are no longer here, so nothing can go in a
/// circle.
Answer get_relay(const Exchange& exchange);

}  // namespace mjpegd
