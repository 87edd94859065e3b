#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "encoder/base/result.h"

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
  static constexpr std::string_view kMotionBegan = "motion_began";
  static constexpr std::string_view kMotionEnded = "motion_ended";
  static constexpr std::string_view kRecordingClosed = "recording_closed";
  static constexpr std::string_view kRecordingDeleted = "recording_deleted";

  std::string_view type;  ///< One of the constants above.
  std::string stream;     ///< Empty if it concerns the whole daemon.
  std::string message;
  std::string producer;
  std::chrono::system_clock::time_point time = std::chrono::system_clock::now();
  std::string file;  ///< Only the admin may see it.
  /// The log gives it. It rises with each event and follows the time, so it also rises over a
  /// restart, and orders the events of several nodes.
  std::int64_t id = 0;

  /// Whether it is of a kind that happens all day while all is well.
  [[nodiscard]] bool is_routine() const;
  static std::int64_t id_at(std::chrono::system_clock::time_point time);
};

/// The latest events. Thread-safe, and it takes no other lock of ours.
class EventLog {
 public:
  /// It keeps so many routine events, and as many of the others.
  static constexpr std::size_t kMostEvents = 500;

  /// While this lives, `wake` runs after each event, on any thread. It must not block or call back.
  class Listener : NoCopy {
   public:
    Listener(EventLog& log, std::function<void()> wake);
    ~Listener();

   private:
    EventLog& log_;
    std::list<std::function<void()>>::iterator registration_;
  };

  /// When it is full, the stream that has the most events loses its oldest. So one that comes and
  /// goes all day can't hide what happened to another.
  void add(Event event);

  /// Drops all of a stream's events.
  void forget(const std::string& stream);

  /// Those with a higher id than `after`, the oldest first.
  [[nodiscard]] std::vector<Event> all(std::int64_t after = 0) const;
  [[nodiscard]] std::int64_t last_id() const;
  [[nodiscard]] std::size_t listeners() const;

 private:
  mutable std::mutex mutex_;
  std::deque<Event> events_;
  std::int64_t last_id_ = 0;
  std::list<std::function<void()>> listeners_;
};

}  // namespace mjpegd
