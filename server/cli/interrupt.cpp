#include "server/cli/interrupt.h"

#include <csignal>

namespace mjpegd {

StopFlag& catch_interrupt() {
  static constinit StopFlag interrupted = false;
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { interrupted = true; };
  action.sa_flags = SA_RESETHAND;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  return interrupted;
}

}  // namespace mjpegd
