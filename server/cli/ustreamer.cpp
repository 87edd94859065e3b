#include "server/cli/ustreamer.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

#include "proto/hello.h"
#include "server/cli/help.h"
#include "server/cli/ustreamer_config.h"
#include "server/cli/version.h"

namespace mjpegd {
namespace {

/// kvmd reads each line as a sign and a name.
constexpr const char* kUstreamerFeatures =
    "- WITH_GPIO\n- WITH_SYSTEMD\n- WITH_PTHREAD_NP\n- WITH_SETPROCTITLE\n+ HAS_PDEATHSIG\n";

std::string ustreamer_help() {
  const CommandPage page = ustreamer_page();
  std::string text = page.summary + "\nUsage: mjpegd ustreamer [OPTIONS]\n\nOptions:\n";
  for (const CommandPage::Argument& argument : page.arguments) {
    std::string flags;
    for (const std::string& flag : argument.flags) flags += (flags.empty() ? "" : ",") + flag;
    text += fmt::format("  {:<28}{}\n", flags + " " + argument.value, argument.help);
  }
  return fmt::format("{}\n{}\n", text, page.footer);
}

/// Tells the parent that /state has news, so that kvmd need not wait for its next poll.
class ParentNotifier {
 public:
  void operator()(const Hub& hub) {
    std::optional<Size> size;
    if (const auto stream = hub.find(std::string(kDefaultStream))) {
      const StreamStatus status = stream->status();
      if (status.live && status.format) size = Size{status.format->width, status.format->height};
    }
    // A process that has adopted this one does not expect the signal.
    if (std::exchange(told_, size) != size && getppid() == parent_) kill(parent_, SIGUSR2);
  }

 private:
  pid_t parent_ = getppid();
  std::optional<Size> told_;  ///< Not set while there is no picture.
};

void stop_with_parent() {
  const pid_t parent = getppid();
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) std::raise(SIGTERM);
}

}  // namespace

bool is_named_ustreamer(std::string_view program) {
  const std::string_view name = program.substr(program.rfind('/') + 1);
  // The second is the name in ustreamer's source tree, which crowsnest looks for first.
  return name == kUstreamer || name == "ustreamer.bin";
}

Result<Command> parse_ustreamer(std::span<const char* const> words) {
  const UstreamerArguments given = TRY(read_ustreamer_arguments(words));
  if (given.contains("help")) return Command(HelpCommand{ustreamer_help()});
  if (given.contains("version")) return Command(HelpCommand{fmt::format("{}\n", version_line())});
  if (given.contains("features")) return Command(HelpCommand{kUstreamerFeatures});
  if (given.contains("exit-on-parent-death")) stop_with_parent();

  const char* named = std::getenv("MJPEGD_CONFIG");
  const std::string file = named != nullptr ? named : "";
  const Config config = TRY(ustreamer_config(given, file));
  ServeCommand command = {config, file, [given, file] { return ustreamer_config(given, file); }};
  // A parent outside this process's namespace has the number 0, which would mean the whole group.
  if (given.contains("notify-parent") && getppid() != 0) command.on_tick = ParentNotifier();
  return Command(std::move(command));
}

CommandPage ustreamer_page() {
  CommandPage page = {std::string(kUstreamer), std::string(kUstreamerSummary), help::kUstreamer};
  for (const UstreamerFlag& flag : ustreamer_flags()) {
    if (flag.help.empty()) continue;
    CommandPage::Argument argument = {{}, std::string(flag.value_name), std::string(flag.help)};
    if (flag.letter != 0) argument.flags.push_back({'-', flag.letter});
    argument.flags.push_back(fmt::format("--{}", flag.name));
    page.arguments.push_back(std::move(argument));
  }
  return page;
}

}  // namespace mjpegd
