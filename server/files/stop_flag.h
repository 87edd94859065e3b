#pragma once

#include <atomic>

#include "encoder/base/result.h"
#include "server/log/errors.h"

namespace mjpegd {

/// Asks blocking work to give up. Unlike a stop token, a signal handler may set it.
using StopFlag = std::atomic<bool>;

/// The error that work gives when it has been asked to stop.
inline Error interruption() { return errors::io("interrupted"); }

}  // namespace mjpegd
