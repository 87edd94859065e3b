#pragma once

#include <cstdint>
#include <string_view>

#include "encoder/base/text.h"
#include "server/log/errors.h"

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

enum class Level : std::uint8_t { debug, info, warning, error, refusal, loss };

/// Writes a line at its level, with a message as fmt::format makes it.
struct Writer {
  Level level;

  /// A message without values is taken as it is, so it may come from outside.
  void operator()(std::string_view message) const;

  template <class First, class... Rest>
  void operator()(fmt::format_string<First, Rest...> message, First&& first, Rest&&... rest) const {
    (*this)(fmt::format(message, std::forward<First>(first), std::forward<Rest>(rest)...));
  }
};

inline constexpr Writer debug = {Level::debug};
inline constexpr Writer info = {Level::info};
inline constexpr Writer warn = {Level::warning};
inline constexpr Writer error = {Level::error};
/// A warning that any peer can cause. Past 100 in ten seconds, they are only counted.
inline constexpr Writer refusal = {Level::refusal};
/// The same for frames that are lost, with a count of its own, so that refusals can't hide those.
inline constexpr Writer loss = {Level::loss};

}  // namespace mjpegd::log
