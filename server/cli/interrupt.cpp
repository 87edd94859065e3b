#include "server/cli/interrupt.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace mjpegd {
namespace {

constinit StopFlag stop_requested = false;
constinit std::atomic<bool> signal_came = false;
constinit std::atomic<bool> patience_is_over = false;
constinit std::atomic<bool> ends_with_patience = false;

void on_interrupt(int signal) {
  if (signal == SIGINT && patience_is_over) std::_Exit(EXIT_FAILURE);
  if (!signal_came.exchange(true)) alarm(kPatienceAfterSignal.count());
  stop_requested = true;
}

void on_alarm(int /*signal*/) {
  if (ends_with_patience) std::_Exit(EXIT_FAILURE);
  patience_is_over = true;
}

}  // namespace

StopFlag& catch_interrupt(bool writes_to_pipe) {
  ends_with_patience = writes_to_pipe;
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Under nohup, a command is meant to outlive its terminal.
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  action.sa_handler = on_alarm;
  action.sa_flags = SA_RESTART;
  sigaction(SIGALRM, &action, nullptr);
  return stop_requested;
}

bool interrupted() { return signal_came; }

}  // namespace mjpegd
