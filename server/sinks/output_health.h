#pragma once

#include <array>
#include <chrono>
#include <mutex>
#include <optional>
#include <string>

#include "encoder/base/result.h"
#include "server/log/events.h"
#include "server/sinks/output_status.h"

namespace mjpegd {

/// Knows whether an output is failing and why, and tells the log and the events when that changes.
/// Thread-safe.
class OutputHealth {
 public:
  using WallClock = std::chrono::system_clock;

  /// Each is found and cleared by itself. If there are several, the first is shown.
  enum class Fault : std::uint8_t {
    blocked,  ///< A call has not returned.
    write,    ///< The last frame was not written.
    sync,     ///< The disk did not take what had been written.
    place,    ///< The folder could not take a new file.
  };

  OutputHealth(std::string stream, std::string url, EventLog& events)
      : stream_(std::move(stream)), url_(std::move(url)), events_(events) {}

  /// A success clears that fault. The message of an I/O error must read "can't ...: CAUSE" or
  /// "can't ...: CAUSE; CURE", and any other "CAUSE: CURE".
  void report(Fault fault, const Result<>& outcome, WallClock::time_point since = WallClock::now());

  [[nodiscard]] bool has(Fault fault) const;

  /// Fills in the error, its cause and its time.
  void describe(OutputStatus& status) const;

 private:
  /// Null if there is none. It needs the lock.
  [[nodiscard]] const Error* shown() const;

  const std::string stream_;
  const std::string url_;
  EventLog& events_;

  mutable std::mutex mutex_;
  std::array<std::optional<Error>, 4> faults_;
  std::optional<WallClock::time_point> failing_since_;
  std::string cause_;
};

}  // namespace mjpegd
