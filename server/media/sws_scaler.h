#pragma once

#include <memory>

#include "engine/engine.h"

namespace mjpegd {

/// Scales with libswscale.
std::unique_ptr<Scaler> make_sws_scaler();

}  // namespace mjpegd
