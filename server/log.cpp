#include "server/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

namespace mjpegd::log {
namespace {

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger plain("mjpegd", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
    plain.set_pattern("mjpegd: %v");
    return plain;
  }();
  return instance;
}

void write(spdlog::level::level_enum level, std::string_view message) {
  if (!logger().should_log(level)) return;
  const std::string line = one_line(redact(message));
  logger().log(level, spdlog::string_view_t(line));
}

}  // namespace

void start_daemon_log(std::string_view level) {
  logger().set_pattern("%Y-%m-%d %T.%e %^%-7l%$ %v");
  logger().set_level(spdlog::level::from_str(std::string(level)));
}

void debug(std::string_view message) { write(spdlog::level::debug, message); }
void info(std::string_view message) { write(spdlog::level::info, message); }
void warn(std::string_view message) { write(spdlog::level::warn, message); }
void error(std::string_view message) { write(spdlog::level::err, message); }

}  // namespace mjpegd::log
