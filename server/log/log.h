#pragma once

#include <cstdint>
#include <string_view>

#include "encoder/base/text.h"

/// The daemon's log, on standard error. Thread-safe. A message stays on one line. This wrapper
/// keeps spdlog's templates out of every other file.
namespace mjpegd::log {

enum class Format : std::uint8_t { text, json };

/// Until this is called, messages are plain lines, as suits a command. `level` is spdlog's name for
/// one, such as "info".
void start_daemon_log(std::string_view level, Format format);

/// Writes the lines that are waiting, or gives up after a second. If it gives false, nobody reads
/// the log, and the process must leave by _Exit(), since exit() would wait for the writing thread.
[[nodiscard]] bool flush();

void debug(std::string_view message);
void info(std::string_view message);
void warn(std::string_view message);
void error(std::string_view message);

/// A warning that any peer can cause. Past 100 in ten seconds, they are only counted.
void refusal(std::string_view message);
/// The same for frames that are lost, with a count of its own, so that refusals can't hide those.
void loss(std::string_view message);

}  // namespace mjpegd::log
