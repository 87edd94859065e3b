#pragma once

#include "server/http/exchange.h"

/// The routes that tell of the daemon and its streams, or change them.
namespace mjpegd {

Answer get_health(const Exchange& exchange);
Answer get_readiness(const Exchange& exchange);
Answer get_metrics(const Exchange& exchange);
Answer get_streams(const Exchange& exchange);
Answer get_stream(const Exchange& exchange);
Answer get_events(const Exchange& exchange);
/// For other nodes.
Answer get_report(const Exchange& exchange);
Answer get_state(const Exchange& exchange);
Answer patch_stream(const Exchange& exchange);
Answer delete_stream(const Exchange& exchange);

}  // namespace mjpegd
