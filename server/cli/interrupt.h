#pragma once

#include "server/files/stop_flag.h"

namespace mjpegd {

/// From now on the first SIGINT or SIGTERM only sets the flag and breaks a blocking read, so that a
/// command can complete its output. The second ends the process.
StopFlag& catch_interrupt();

}  // namespace mjpegd
