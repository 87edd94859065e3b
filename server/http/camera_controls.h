#pragma once

#include "server/http/exchange.h"

namespace mjpegd {

/// Both answer with all the controls of the stream's camera.
Answer get_controls(const Exchange& exchange);
Answer patch_controls(const Exchange& exchange);

}  // namespace mjpegd
