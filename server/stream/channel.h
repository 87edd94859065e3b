#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <optional>

#include "encoder/packet.h"
#include "engine/plan.h"

namespace mjpegd {

/// What a channel carries: a packet, or why a frame has none.
struct Message {
  /// Which kinds of reader it is for. A card is only for viewers, an error only for snapshots, and
  /// a frame that was begun under earlier keys only for outputs.
  struct Audience {
    bool viewers = false;
    bool snapshots = false;
    bool outputs = false;

    bool operator==(const Audience&) const = default;
  };

  Result<Packet> packet;
  Audience audience;
  Settings settings;                 ///< Those of the packet, if it is for outputs.
  std::shared_ptr<const Plan> plan;  ///< What made the packet, if that was on this node.
};

/// Describes the owner of a Cursor.
struct Reader {
  enum class Kind : std::uint8_t {
    viewer,    ///< Takes the newest packet whenever it can.
    node,      ///< The same, for another node, which counts its own viewers.
    snapshot,  ///< Takes the outcome of the producer's newest frame, and never a card.
    output,    ///< A recording or a push, which takes all packets in order.
  };

  Kind kind = Kind::viewer;
  /// Says that there may be something to take. It runs on any thread, and must not block or call
  /// back.
  std::function<void()> wake = [] {};
  bool by_link = false;           ///< It came by a link, or is a relay for such viewers.
  bool watches_movement = false;  ///< It needs the stamps to say when the picture last moved.
  /// If an output sets it, it hears of each frame that moved, before any packet of that frame is
  /// published: when the frame came, and how long its change counts. It runs as `wake` does.
  std::function<void(std::chrono::system_clock::time_point, std::chrono::duration<double>)>
      on_movement;
};

class Cursor;

/// The packets of one rendition, on their way to its readers. They enter by publish() and leave
/// through a Cursor, and are held once for all readers, and only while one may still take them.
/// A reader comes, takes and goes in constant time, however many others there are. It never reads
/// the clock. Thread-safe.
class Channel : NoCopy {
 public:
  using Clock = std::chrono::steady_clock;

  /// A viewer whose thread was held up may catch up on this many packets, of at most this age.
  static constexpr std::size_t kMostRecent = 4;
  static constexpr std::chrono::milliseconds kFreshFor{150};
  /// A viewer that has left a packet untaken for this long has stalled, until it next takes.
  static constexpr std::chrono::milliseconds kStalledAfter{500};
  /// How far an output may fall behind before it loses its oldest packets.
  static constexpr std::size_t kMostBacklogPackets = 256;
  static constexpr std::size_t kMostBacklogBytes = 64'000'000;
  /// The limit on that backlog while memory is short, so that a stalled disk can't starve the
  /// streams.
  static constexpr std::chrono::seconds kLongestBacklogWhenShort{1};

  /// Who could take a new packet now.
  enum class Demand : std::uint8_t { none, viewers, outputs };

  /// `budget` is null for no limit. The channel must outlive its cursors.
  explicit Channel(std::shared_ptr<const MemoryBudget> budget = {}) : budget_(std::move(budget)) {}
  ~Channel();

  void publish(Message message, Clock::time_point now);

  /// What has been published is out of date: from now on, only outputs get it.
  void expire();

  /// Frees the packets that have grown too old to be taken.
  void trim(Clock::time_point now);

  /// Nothing more will be published.
  void close();
  void wake_readers() const;
  /// Calls each output's `on_movement`.
  void tell_movement(std::chrono::system_clock::time_point arrival,
                     std::chrono::duration<double> counts_for) const;
  [[nodiscard]] bool wants_movement() const;

  [[nodiscard]] Demand demand(Clock::time_point now) const;
  /// Whether a new viewer would find a picture or a card.
  [[nodiscard]] bool has_picture() const;
  [[nodiscard]] std::size_t readers() const;
  /// Counts viewers and waiting snapshots, but not outputs or other nodes.
  [[nodiscard]] std::size_t viewers() const;
  /// The readers that are `by_link`.
  [[nodiscard]] std::size_t links() const;

 private:
  friend Cursor;

  struct Entry {
    std::uint64_t index = 0;
    Clock::time_point published;
    Message message;
  };

  // These need the lock.
  void trim_locked(Clock::time_point now);
  void erase_unwanted();
  void wake_all() const;

  const std::shared_ptr<const MemoryBudget> budget_;
  mutable std::mutex mutex_;
  std::deque<Entry> entries_;  ///< Oldest first.
  std::uint64_t next_index_ = 0;
  // Each cursor is in one of three lists, so that demand() need not search for a viewer that reads.
  std::list<Cursor*> outputs_;
  std::list<Cursor*> caught_up_;  ///< Nothing has been published for these since they last took.
  std::list<Cursor*> behind_;     ///< The one that has been behind for longest comes first.
  std::size_t viewers_ = 0;
  std::size_t links_ = 0;
  bool closed_ = false;
};

/// A reader's place in a channel. It gives messages in order, and none twice. An output starts with
/// the next to be published, and the others with the newest. Thread-safe.
class Cursor : NoCopy {
 public:
  using Clock = Channel::Clock;

  Cursor(Channel& channel, Reader reader);
  ~Cursor();

  /// The next message for its kind of reader. If more are waiting, the reader is woken again.
  std::optional<Message> take(Clock::time_point now);

  /// Passes over older packets. A viewer whose own link was slow must not catch up on them.
  void skip_to_newest();

  /// What a new reader of that kind would take. It moves nothing.
  [[nodiscard]] std::optional<Message> peek_newest(Reader::Kind kind) const;

  [[nodiscard]] bool stalled(Clock::time_point now) const;

  /// The messages for this reader that it has not taken, and can no longer take.
  [[nodiscard]] std::uint64_t dropped() const;
  /// The messages that it can still take.
  [[nodiscard]] std::size_t waiting() const;

  /// Whether take() has given all that it ever will.
  [[nodiscard]] bool ended() const;

 private:
  friend Channel;

  // These need the channel's lock.
  [[nodiscard]] bool may_take(const Channel::Entry& entry) const;
  [[nodiscard]] const Channel::Entry* newest(Reader::Kind kind) const;
  [[nodiscard]] std::size_t waiting_locked() const;
  [[nodiscard]] bool stalled_locked(Clock::time_point now) const;
  /// The channel's list that it is in.
  [[nodiscard]] std::list<Cursor*>& list() const;
  void set_behind_since(std::optional<Clock::time_point> since);

  Channel& channel_;
  const Reader reader_;
  std::list<Cursor*>::iterator registration_;
  std::uint64_t next_index_ = 0;
  std::uint64_t untaken_ = 0;  ///< Messages for this reader, whether waiting or dropped.
  std::optional<Clock::time_point> behind_since_;  ///< It is never set for an output.
};

}  // namespace mjpegd
