#pragma once

#include <chrono>
#include <deque>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "server/stream/channel.h"

namespace mjpegd {

/// Lets an output's packets through only around its occasions, which are movements or triggers.
/// The latest packets wait in it, so that a file can begin before its occasion. All times are those
/// of the frames' arrival, and it never reads the clock. Thread-safe.
class OccasionGate {
 public:
  using Time = std::chrono::system_clock::time_point;
  using Duration = Time::duration;

  /// An occasion's last frames may take so long to be encoded.
  static constexpr std::chrono::milliseconds kTimeToEncode{1500};
  static constexpr std::size_t kMostPackets = 8192;
  /// If more occasions than this have yet to be written, the newest ones share a file.
  static constexpr std::size_t kMostOccasions = 64;

  /// What the output is to do, in this order.
  struct Step {
    bool ends_file = false;
    std::optional<std::string> label;  ///< It is set if the message begins a file.
    std::optional<Message> message;
  };

  struct Status {
    bool waiting = false;    ///< It has no occasion now.
    Duration held{};         ///< From its oldest packet to its newest.
    std::uint64_t lost = 0;  ///< Packets that were due to be written, and found no room.
    bool cramped = false;    ///< It has ever had to let a packet go early.
  };

  /// `budget` is null for no limit.
  OccasionGate(Duration before, std::shared_ptr<const MemoryBudget> budget)
      : before_(before), budget_(std::move(budget)) {}

  /// The most memory that its packets may take.
  void limit_bytes(std::size_t bytes);

  /// Begins an occasion, or makes the present one last at least `until` then. Another label than
  /// the present one's ends that, and begins the next.
  void open(Time at, Time until, const std::string& label = {});
  /// Ends the present occasion.
  void close(Time at);
  /// Goes on with the present occasion of the output that this one replaces.
  void take_over(const OccasionGate& earlier, Time now);

  /// Packets come in order, and after the call to open() that their own frame has caused.
  void add(Message message);
  /// All the packets that were ready at `now` must have been added.
  Step next(Time now);

  /// When next() has something to do even if no packet comes.
  [[nodiscard]] std::optional<Time> due() const;
  [[nodiscard]] Status status() const;

 private:
  struct Occasion {
    Time from;  ///< With the seconds before it.
    Time until;
    std::string label;
    bool begun = false;
  };

  struct Held {
    Message message;
    std::size_t bytes = 0;

    [[nodiscard]] Time arrival() const { return message.packet->stamp.arrival; }
  };

  // These need the lock.
  Message take_oldest();
  void forget_older_than(Time time);
  [[nodiscard]] bool is_full() const;

  const Duration before_;
  const std::shared_ptr<const MemoryBudget> budget_;
  mutable std::mutex mutex_;
  std::deque<Occasion> occasions_;  ///< Those that are not written to their end, oldest first.
  std::deque<Held> held_;
  std::size_t bytes_ = 0;
  std::size_t most_bytes_ = std::numeric_limits<std::size_t>::max();
  std::uint64_t lost_ = 0;
  bool cramped_ = false;
};

}  // namespace mjpegd
