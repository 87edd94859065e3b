#pragma once

#include <chrono>

#include "server/files/stop_flag.h"

namespace mjpegd {

/// How long a command that was interrupted waits for a pipe's reader or a daemon.
inline constexpr std::chrono::seconds kPatienceAfterSignal{3};

/// From now on SIGINT, SIGTERM and SIGHUP only set the flag and break a blocking read, so that a
/// command can complete its output. They often come in pairs, as from `timeout`, so only a SIGINT
/// that comes `kPatienceAfterSignal` after the first ends the process.
///
/// A write to a pipe that nobody reads never returns. With `writes_to_pipe`, the process therefore
/// ends by itself after that time.
StopFlag& catch_interrupt(bool writes_to_pipe = false);

/// Whether one of those signals has come. Others may set the flag too.
bool interrupted();

}  // namespace mjpegd
