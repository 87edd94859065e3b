#include "server/log/log.h"

#include <fmt/core.h>
#include <spdlog/async.h>
#include <spdlog/sinks/stdout_color_sinks.h>

namespace mjpegd::log {
namespace {

constexpr std::size_t kMaxWaitingLines = 1024;

struct Log {
  spdlog::sink_ptr sink = std::make_shared<spdlog::sinks::stderr_color_sink_mt>();
  std::shared_ptr<spdlog::logger> logger = std::make_shared<spdlog::logger>("mjpegd", sink);

  Format format = Format::text;
  std::mutex refusals_mutex;
  std::chrono::steady_clock::time_point window_end;
  std::uint64_t refusals = 0;
  std::shared_ptr<spdlog::details::thread_pool> writer;  ///< Last, so that it ends first.

  Log() { logger->set_pattern("mjpegd: %v"); }
};

Log& the_log() {
  static Log instance;
  return instance;
}

/// The line has no control characters by now.
std::string json_escaped(std::string_view line) {
  std::string escaped;
  for (const char letter : line) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

void write(spdlog::level::level_enum level, std::string_view message) {
  spdlog::logger& logger = *the_log().logger;
  if (!logger.should_log(level)) return;
  std::string line = one_line(redact(message));
  if (the_log().format == Format::json) line = json_escaped(line);
  logger.log(level, spdlog::string_view_t(line));
}

}  // namespace

void start_daemon_log(std::string_view level, Format format) {
  // A reader that stalls must cost lines, and not frames.
  Log& log = the_log();
  log.format = format;
  log.writer = std::make_shared<spdlog::details::thread_pool>(kMaxWaitingLines, 1);
  const auto& logger = log.logger = std::make_shared<spdlog::async_logger>(
      "mjpegd", log.sink, log.writer, spdlog::async_overflow_policy::overrun_oldest);
  if (format == Format::json) {
    logger->set_pattern(R"({"time": "%Y-%m-%dT%T.%eZ", "level": "%l", "message": "%v"})",
                        spdlog::pattern_time_type::utc);
  } else {
    logger->set_pattern("%Y-%m-%d %T.%e %^%-7l%$ %v");
  }
  logger->set_level(spdlog::level::from_str(std::string(level)));
}

void flush() {
  constexpr std::chrono::milliseconds kStep{10};
  const auto& writer = the_log().writer;
  for (int steps = 100; writer && steps > 0; --steps) {
    const bool empty = writer->queue_size() == 0;
    std::this_thread::sleep_for(kStep);  // The last line may be on its way out.
    if (empty) return;
  }
}

void debug(std::string_view message) { write(spdlog::level::debug, message); }
void info(std::string_view message) { write(spdlog::level::info, message); }
void warn(std::string_view message) { write(spdlog::level::warn, message); }
void error(std::string_view message) { write(spdlog::level::err, message); }

void refusal(std::string_view message) {
  constexpr std::uint64_t kMostInWindow = 100;
  Log& log = the_log();
  const std::scoped_lock lock(log.refusals_mutex);
  if (const auto now = std::chrono::steady_clock::now(); now > log.window_end) {
    if (log.refusals > kMostInWindow)
      warn(fmt::format("{} more refusals were not logged", log.refusals - kMostInWindow));
    log.window_end = now + std::chrono::seconds(10);
    log.refusals = 0;
  }
  if (++log.refusals <= kMostInWindow) warn(message);
}

}  // namespace mjpegd::log
