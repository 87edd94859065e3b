#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "server/log/events.h"
#include "server/stream/demand_state.h"
#include "server/stream/signal_state.h"
#include "server/stream/status.h"

namespace mjpegd {

struct Producer {
  /// A source of the daemon's own keeps its name. A connection that falls silent can be replaced.
  bool resident = false;
  std::string origin;  ///< For the log and the status.
  RecipePatch keys;
  /// Tells it that it has lost the stream. This runs on any thread and must not block.
  std::function<void(const Error&)> dismiss = [](const Error&) {};
  std::uint64_t first_sequence = 0;  ///< Its frames are numbered from here, or from higher.
  /// If it is set, viewers get a card of this size when it fails before any frame has come.
  std::optional<Size> card_size;
  /// If it is set, the producer can go into standby, and this tells it when that begins or ends.
  /// It runs on any thread and must not block.
  std::function<void()> on_demand;
  bool has_controls = false;
};

/// Who holds a stream's name, whether its frames are wanted, and whether it has fallen silent. It
/// makes an event of each change. It never reads the clock, and its stream's lock guards it.
class ProducerSlot {
 public:
  using Clock = std::chrono::steady_clock;

  /// A producer makes way for another once it has been silent for so long, and for three of its
  /// frame periods.
  static constexpr std::chrono::seconds kReplaceableAfter{3};
  /// A source that has said nothing for so long gets an error. Its own limits are shorter.
  static constexpr std::chrono::seconds kSilentSource{12};

  /// One producer's stay. It holds the slot until it leaves or is `dismissed`.
  struct Tenancy {
    const Producer producer;
    // The producer reads these three without a lock.
    std::atomic<bool> in_standby;
    std::atomic<bool> dismissed;
    Error dismissal;  ///< It is set before `dismissed` is, and never changes afterwards.

    std::optional<Error> failure;  ///< What it has reported since its last frame.
    std::uint64_t frames = 0;
    DemandState demand;
  };

  /// `events` and `signal` must outlive it.
  ProducerSlot(std::string stream, EventLog& events, SignalState& signal)
      : stream_(std::move(stream)), events_(events), signal_(signal) {}

  /// Why a second producer is refused.
  static Error taken(const std::string& stream);

  /// Fails while it is held().
  Result<std::shared_ptr<Tenancy>> claim(Producer producer, Clock::time_point now);

  // Only the tenant does these.
  void frame_arrived(SignalState::Seconds period, Clock::time_point now);
  void fail(const Error& error);
  void leave(Clock::time_point now);

  /// The event gives `reason`, if the error is meant for the producer alone.
  void dismiss(const Error& error, const std::optional<std::string>& reason = {});
  void dismiss_if_silent(Clock::time_point now);
  /// Begins or ends the tenant's standby.
  void update_demand(bool has_readers, Clock::time_point now);
  /// Tells of a signal that has been lost. It gives an error for a source that has hung.
  Result<> check_silence(Clock::time_point now);
  /// Until a frame comes, the status gives `reason` too.
  void tell_removal(const std::string& reason) { tell_stop(Event::kStreamRemoved, "", reason); }

  /// Null while nobody has the slot.
  [[nodiscard]] const Tenancy* tenant() const { return tenant_.get(); }
  /// Whether a second producer would be refused.
  [[nodiscard]] bool held(Clock::time_point now) const;
  /// The time of a producer's coming, its last frame or its leaving, whichever was last.
  [[nodiscard]] Clock::time_point last_activity() const { return last_activity_; }
  /// Fills in what the status says of the producer.
  void describe(StreamStatus& status, Clock::time_point now) const;

 private:
  void tell_stop(std::string_view event, const std::string& origin, const std::string& reason);

  const std::string stream_;
  EventLog& events_;
  SignalState& signal_;
  std::shared_ptr<Tenancy> tenant_;
  Clock::time_point last_activity_;
  SignalState::Seconds frame_period_{};  ///< As it is stated, or as it last was if that is longer.
  std::string origin_;                   ///< Of the producer that sends, or did last.
  std::string reason_ = "no frame has come yet";  ///< It is empty while frames are coming.
  std::string error_;                             ///< The last failure, until a frame comes.
};

}  // namespace mjpegd
