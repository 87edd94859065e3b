#pragma once

#include <span>
#include <string_view>

#include "server/cli/commands.h"
#include "server/cli/manual.h"

/// The command `ustreamer`, which runs the daemon from the flags of that program.
namespace mjpegd {

inline constexpr std::string_view kUstreamer = "ustreamer";
inline constexpr std::string_view kUstreamerSummary = "Serve one camera from ustreamer's flags";

/// Whether the program was started by a link that stands in ustreamer's place.
bool is_named_ustreamer(std::string_view program);

/// The first word is the command's name. `--exit-on-parent-death` holds from here on.
Result<Command> parse_ustreamer(std::span<const char* const> words);

CommandPage ustreamer_page();

}  // namespace mjpegd
