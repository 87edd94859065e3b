#include "server/log/log.h"

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <array>
#include <chrono>
#include <mutex>
#include <thread>

namespace mjpegd::log {
namespace {

constexpr std::size_t kMaxWaitingLines = 1024;

/// Keeps one kind of warning from flooding the log.
class Quota {
 public:
  explicit Quota(std::string_view kind) : kind_(kind) {}

  void warn_within(std::string_view message) {
    constexpr std::uint64_t kMostInWindow = 100;
    const std::scoped_lock lock(mutex_);
    if (const auto now = std::chrono::steady_clock::now(); now > window_end_) {
      if (count_ > kMostInWindow)
        warn(fmt::format("{} more {} were not logged", count_ - kMostInWindow, kind_));
      window_end_ = now + std::chrono::seconds(10);
      count_ = 0;
    }
    if (++count_ <= kMostInWindow) warn(message);
  }

 private:
  const std::string_view kind_;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point window_end_;
  std::uint64_t count_ = 0;
};

struct Log {
  spdlog::sink_ptr sink = std::make_shared<spdlog::sinks::stderr_color_sink_mt>();
  std::shared_ptr<spdlog::logger> logger = std::make_shared<spdlog::logger>("mjpegd", sink);

  Format format = Format::text;
  Quota refusals{"refusals"};
  Quota losses{"losses"};
  std::shared_ptr<spdlog::details::thread_pool> writer;  ///< Last, so that it stops first.

  Log() { logger->set_pattern("mjpegd: %v"); }
};

Log& the_log() {
  static Log instance;
  return instance;
}

/// Only quotes and backslashes need escaping, since one_line() has replaced control characters.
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
  std::string line = one_line(message);
  if (the_log().format == Format::json) line = json_escaped(line);
  logger.log(level, spdlog::string_view_t(line));
}

}  // namespace

void start_daemon_log(std::string_view level, Format format) {
  // A thread of its own writes the log, and drops lines if nobody reads them, so no frame waits.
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

bool flush() {
  Log& log = the_log();
  if (!log.writer) return true;
  // The writer takes this request off its queue only when it has written every line before it.
  log.logger->flush();
  for (int waited = 0; waited < 1000 && log.writer->queue_size() > 0; ++waited)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return log.writer->queue_size() == 0;
}

void Writer::operator()(std::string_view message) const {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err};
  if (level == Level::refusal) return the_log().refusals.warn_within(message);
  if (level == Level::loss) return the_log().losses.warn_within(message);
  write(kLevels[static_cast<std::size_t>(level)], message);
}

}  // namespace mjpegd::log
