#pragma once

#include <chrono>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace mjpegd {

/// Something that the person who runs the daemon would want to know of afterwards.
struct Event {
  static constexpr std::string_view kProducerCame = "producer_came";
  static constexpr std::string_view kProducerLeft = "producer_left";
  static constexpr std::string_view kSourceFailed = "source_failed";
  static constexpr std::string_view kSignalLost = "signal_lost";
  static constexpr std::string_view kOutputFailed = "output_failed";
  static constexpr std::string_view kOutputRecovered = "output_recovered";
  static constexpr std::string_view kStreamRemoved = "stream_removed";
  static constexpr std::string_view kReloaded = "reloaded";
  static constexpr std::string_view kReloadFailed = "reload_failed";

  std::string_view type;  ///< One of the constants above.
  std::string stream;     ///< Empty if it concerns the whole daemon.
  std::string message;
  std::string producer;
  std::chrono::system_clock::time_point time = std::chrono::system_clock::now();
};

/// The latest events. Thread-safe, and it takes no other lock.
class EventLog {
 public:
  static constexpr std::size_t kMostEvents = 500;

  /// When it is full, the stream that has the most events loses its oldest. So one that comes and
  /// goes all day can't hide what happened to another.
  void add(Event event);

  /// Drops all of a stream's events.
  void forget(const std::string& stream);

  /// The oldest first.
  [[nodiscard]] std::vector<Event> all() const;

 private:
  mutable std::mutex mutex_;
  std::deque<Event> events_;
};

}  // namespace mjpegd
