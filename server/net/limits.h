#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace mjpegd {

/// How often deadlines are looked at.
inline constexpr std::chrono::milliseconds kTick{500};
/// The time that a client has to send a hello or a request's head.
inline constexpr std::chrono::seconds kOpeningTimeout{10};
/// A connection that is over the limit has less, so that idle ones don't keep a probe out.
inline constexpr std::chrono::seconds kOverLimitOpeningTimeout{2};
/// This many connections over the limit are heard on each port, to be told why or to be served as
/// probes. Any more are just closed.
inline constexpr std::size_t kMaxOverLimit = 64;
/// This many connections that gave a wrong token wait for their answers outside the limit. Any more
/// are answered at once, and closed.
inline constexpr std::size_t kMaxSetAside = 512;
/// Connections that have not finished this long after the daemon begins to stop are cut.
inline constexpr std::chrono::seconds kStopTimeout{3};

struct ConnectionLimits {
  std::size_t max_connections = 4096;
  std::chrono::seconds idle_timeout{60};
  int threads = 1;
  std::chrono::seconds drain{0};  ///< How long it goes on accepting after SIGTERM.
};

struct ConnectionCounters {
  std::atomic<std::size_t> open = 0;  ///< Within the limit.
  std::atomic<std::size_t> set_aside = 0;
  std::atomic<std::size_t> all = 0;
  std::atomic<std::uint64_t> refused = 0;
};

/// A connection's place in one of the counts. It belongs to the connection's thread.
class ConnectionSlot {
 public:
  /// `count` is `counters.open`, or a count of those over the limit.
  ConnectionSlot(ConnectionCounters& counters, std::size_t limit, std::atomic<std::size_t>& count)
      : counters_(counters), limit_(limit), count_(&count) {
    ++*count_;
    ++counters_.all;
  }

  /// Moves it within the limit if there is room, and gives whether it is there.
  bool enter() { return move_to(counters_.open, limit_); }
  /// Leaves its place to others while a wrong token's answer is delayed. False if too many have.
  bool step_aside() { return move_to(counters_.set_aside, kMaxSetAside); }

  void release() {
    --*count_;
    --counters_.all;
  }

 private:
  bool move_to(std::atomic<std::size_t>& count, std::size_t most) {
    if (count_ == &count) return true;
    for (std::size_t seen = count; seen < most;) {
      if (!count.compare_exchange_weak(seen, seen + 1)) continue;
      --*std::exchange(count_, &count);
      return true;
    }
    return false;
  }

  ConnectionCounters& counters_;
  const std::size_t limit_;
  std::atomic<std::size_t>* count_;
};

}  // namespace mjpegd
