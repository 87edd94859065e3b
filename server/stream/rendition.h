#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "server/picture/encoder.h"
#include "server/picture/frame_gate.h"
#include "server/stream/rate_meter.h"
#include "server/stream/tally.h"

namespace mjpegd {

struct RenditionStatus {
  Fields change;  ///< How it differs from its stream's recipe.
  std::size_t viewers = 0;
  double frames_per_second = 0;
  double bits_per_second = 0;
  std::string error;    ///< Why the last frame could not be encoded.
  bool pinned = false;  ///< It has passed vet().
};

/// One encoding of a stream, shared by its subscribers. It holds only the newest few packets, and
/// encodes nothing while nobody is subscribed. Thread-safe.
class Rendition {
 public:
  using Clock = std::chrono::steady_clock;

  /// These run on any thread, and must not block or call back.
  struct Subscriber {
    std::function<void()> wake = [] {};  ///< Something has changed.
    /// An output hears of every packet but the cards, and is not counted as a viewer.
    std::function<void(const Packet&, const Settings&)> output;
    bool node = false;    ///< It relays to another node, which counts its own viewers.
    bool pinned = false;  ///< The rendition has passed vet() on another node.
  };

  /// A subscriber's place in a rendition. One thread at a time may use it.
  class Subscription {
   public:
    Subscription(std::shared_ptr<Rendition> rendition, Subscriber subscriber);
    ~Subscription();
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;

    /// The outcome of the newest frame, or the card while there is no signal; unless it was taken
    /// before.
    std::optional<Result<Packet>> take();

    /// The same, but it first gives the frames just before the newest, if they are still fresh.
    /// That is for a viewer who missed them only because its thread was held up.
    std::optional<Result<Packet>> take_in_turn();

    /// The outcome of the producer's newest frame, signal or not.
    [[nodiscard]] std::optional<Result<Packet>> still() const;

    /// Whether there is a card, or an outcome of a frame.
    [[nodiscard]] bool begun() const;

    /// Whether the frames are on another node.
    [[nodiscard]] bool relayed() const;

    /// Whether take() has given all that it ever will.
    [[nodiscard]] bool ended() const;

   private:
    std::shared_ptr<Rendition> rendition_;
    std::list<Subscriber>::iterator entry_;
    std::uint64_t taken_version_ = 0;
  };

  struct Setup {
    std::string name;  ///< The stream's.
    Engine& engine;
    std::size_t queue_limit = 0;
    std::shared_ptr<Tally> tally;
    std::shared_ptr<SharedFilter> filter = std::make_shared<SharedFilter>();
  };

  /// `change` is from normalize_change(). It is configured before its first frame.
  static std::shared_ptr<Rendition> make(const Setup& setup, Fields change);

  /// Takes the stream's recipe. The newest frame is encoded again, unless a newer one follows.
  void configure(const Recipe& stream_recipe, bool frame_follows = false);

  /// Fails if its change can't be applied to such frames, or would enlarge them. Once it has
  /// passed, a size stays pinned whatever the stream's becomes.
  Result<> vet(const FrameFormat& format);
  void pin();

  /// Encodes the frame if there are subscribers, and else keeps it for the first. Frames with the
  /// same `picture` number have the same pixels. If it is `promised`, its packet comes by
  /// deliver().
  void offer(std::shared_ptr<const Frame> frame, std::uint64_t picture, bool promised);
  void deliver(const Packet& packet);

  /// While it has no frame, it shows what another node has encoded, and cards when that fails.
  /// Outputs get none of this: they run where the producer is.
  void await_relay();
  /// Has cards for frames of that size shown if nothing comes, unless it knows of a frame.
  void expect(Size size);
  void relay(const Result<Packet>& outcome);

  /// Sends a frame that `fps` held back and no other followed; or the card, while there is no
  /// signal or no frame can be encoded.
  void tick(bool signal);

  /// No more frames will come: subscriptions end after those in flight.
  void close();

  /// When its last subscriber left, if it has none and no work in hand.
  [[nodiscard]] std::optional<Clock::time_point> idle_since() const;
  [[nodiscard]] RenditionStatus status() const;

 private:
  struct InFlight {
    FrameStamp stamp;
    bool outdated = false;  ///< It follows an old recipe.
  };

  Rendition(const Setup& setup, Fields change)
      : name_(setup.name), change_(std::move(change)), tally_(setup.tally) {}

  void collect();
  // These need the lock.
  Result<> vet_locked(const FrameFormat& format);
  void encode_waiting(bool at_once);
  void encode(std::shared_ptr<const Frame> frame, std::uint64_t picture, const Recipe& recipe);
  void encode_card();
  void forget_packets();
  [[nodiscard]] std::size_t viewers() const;
  [[nodiscard]] bool needs_card() const;
  void repeat_if_settled();
  void count(const Packet& packet);
  void publish(const Packet& packet);
  void show_card(const Packet& card);
  void reject(const Error& error);
  void wake_all() const;

  const std::string name_;
  const Fields change_;
  const std::shared_ptr<Tally> tally_;
  mutable std::mutex mutex_;
  Recipe stream_recipe_;
  Recipe recipe_;
  bool vetted_ = false;
  std::optional<Encoder> encoder_;
  FrameGate gate_;
  std::list<Subscriber> subscribers_;
  Clock::time_point last_left_ = Clock::now();

  std::shared_ptr<const Frame> frame_;  ///< The stream's newest.
  std::uint64_t picture_ = 0;
  bool waiting_ = false;  ///< `frame_` has not gone to the encoder.
  bool signal_ = true;
  std::optional<std::uint64_t>
      pushed_picture_;                ///< Of the last frame that did, if it may be reused.
  std::optional<FrameStamp> repeat_;  ///< Of a later frame with that same picture.
  std::uint64_t fresh_sequence_ = 0;  ///< Packets before this one are stale.
  std::uint64_t next_for_outputs_ = 0;
  std::deque<InFlight> in_flight_;
  std::optional<std::uint64_t> untimed_sequence_;  ///< It waited to be wanted, and was not slow.

  std::optional<Result<Packet>> newest_;
  std::deque<std::pair<std::uint64_t, Packet>> recent_;  ///< With their versions.
  std::optional<Packet> card_;
  bool carded_ = false;  ///< Viewers have seen a card since `frame_` came.
  Clock::time_point card_due_;
  std::optional<Clock::time_point> failing_since_;
  std::optional<FrameFormat> last_good_format_;
  std::uint64_t version_ = 1;  ///< Of what take() gives.
  bool closed_ = false;
  std::string error_;
  RateMeter frames_;
  RateMeter bytes_;
};

}  // namespace mjpegd
