#pragma once

#include "server/http/exchange.h"

namespace mjpegd {

/// The producer's newest frame as a file. Output keys in the query choose the rendition.
Answer send_snapshot(const Exchange& exchange, Codec codec);

template <Codec kCodec>
Answer get_snapshot(const Exchange& exchange) {
  return send_snapshot(exchange, kCodec);
}

}  // namespace mjpegd
