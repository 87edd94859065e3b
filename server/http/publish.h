#pragma once

#include "server/http/exchange.h"

/// The routes whose body is video.
namespace mjpegd {

Answer put_stream(const Exchange& exchange);
Answer post_encode(const Exchange& exchange);

}  // namespace mjpegd
