#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>

#include "server/cli/commands.h"
#include "server/log/log.h"

namespace mjpegd {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

Result<> run(const HelpCommand& command) {
  std::fputs(command.text.c_str(), stdout);
  return {};
}

int run_program(int argc, const char* const* argv) {
  const Result<Command> command = parse_arguments(argc, argv);
  // A reader that has left, or a file at its limit, is an error like any other. But another program
  // must inherit these signals as they were.
  if (!command || !std::holds_alternative<RunCommand>(*command)) {
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
  }
  if (!command) {
    log::error(command.error().message);
    return kBadUsage;
  }
  const Result<> outcome = std::visit([](const auto& chosen) { return run(chosen); }, *command);
  if (!outcome) log::error(outcome.error().message);
  return outcome ? 0 : kFailure;
}

}  // namespace
}  // namespace mjpegd

int main(int argc, char** argv) {
  int status = mjpegd::kFailure;
  try {
    status = mjpegd::run_program(argc, argv);
  } catch (const std::exception& exception) {
    mjpegd::log::error(exception.what());
  }
  if (!mjpegd::log::flush()) std::_Exit(status);
  return status;
}
