#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "encoder/filters/stabilizer.h"
#include "server/stream/rendition.h"

namespace mjpegd {

struct StreamStatus {
  std::string name;
  bool live = false;
  bool held = false;      ///< A second producer would be refused.
  bool resident = false;  ///< Its producer is.
  std::uint64_t next_sequence = 0;
  std::optional<Size> size;                      ///< Of the newest frame, here or on another node.
  std::optional<std::chrono::milliseconds> age;  ///< Of the newest frame, if it is still here.
  std::optional<FrameFormat> format;             ///< Of the newest frame.
  Guesses guessed;
  Recipe recipe;
  std::uint64_t frames_in = 0;
  double frames_per_second = 0;
  std::string error;  ///< What stopped the producer.
  Tally::Counts counts;
  std::vector<RenditionStatus> renditions;  ///< The stream's own comes first.

  [[nodiscard]] std::size_t viewers() const;
};

struct Producer {
  enum class Kind : std::uint8_t {
    pushing,   ///< A connection. If it falls silent, another may take its place.
    replying,  ///< The same, but it encodes each frame for its reply, and shares the packets.
    resident,  ///< A source of the daemon's own, which keeps its name.
  };

  Kind kind = Kind::pushing;
  std::string origin;  ///< For the log.
  Recipe recipe;
  /// Tells it that it has lost the stream. This runs on any thread and must not block.
  std::function<void(const Error&)> dismiss = [](const Error&) {};
  std::uint64_t first_sequence = 0;  ///< At the least.
};

struct StreamLimits {
  std::size_t queue = 2;  ///< Frames of a rendition that may wait for the encoder.
  std::size_t max_renditions = 8;
};

/// A name with at most one producer, and the renditions of its frames. It outlives its producers,
/// so that viewers stay through a restart. Thread-safe.
class Stream {
 public:
  using Clock = std::chrono::steady_clock;
  using Subscription = std::unique_ptr<Rendition::Subscription>;

  static constexpr std::chrono::seconds kReplaceableAfter{3};
  /// The signal counts as lost so long after a producer has left, or has fallen silent.
  static constexpr std::chrono::seconds kLostAfterLeaving{1};
  static constexpr std::chrono::seconds kLostAfterSilence{5};
  static constexpr std::chrono::seconds kKeepIdleRendition{10};

  /// A producer's hold on a stream.
  class Publisher {
   public:
    ~Publisher();
    Publisher(const Publisher&) = delete;
    Publisher& operator=(const Publisher&) = delete;

    /// Numbers the frame and passes it on. Fails once the producer has been dismissed.
    Result<> publish(const std::shared_ptr<Frame>& frame, Guesses guessed);

    /// Gives viewers a replying producer's packet of a frame that it has published.
    void share(const Packet& packet);

    /// Shows in the stream's status, until the next frame, why frames have stopped.
    void report(const Error& error);

   private:
    friend Stream;
    Publisher(std::shared_ptr<Stream> stream, Producer producer);

    /// Whether its own packets are the stream's. Needs the lock.
    [[nodiscard]] bool sharing() const;

    std::shared_ptr<Stream> stream_;
    Producer producer_;
    filters::Stabilizer stabilizer_;
    std::optional<Error> dismissal_;
    std::uint64_t frames_ = 0;
    std::uint64_t unshared_ = 0;  ///< Frames whose packets it has promised.
  };

  /// `recipe` holds until a producer brings its own.
  Stream(std::string name, Engine& engine, StreamLimits limits, const Recipe& recipe);

  /// Fails if the stream has a producer that is not silent.
  static Result<std::unique_ptr<Publisher>> claim(const std::shared_ptr<Stream>& stream,
                                                  Producer producer, Clock::time_point now);

  /// Why a second producer is refused.
  static Error taken(const std::string& name);

  /// Subscribes to the rendition that differs from the stream's own by these output keys.
  Result<Subscription> subscribe(const Fields& keys, Rendition::Subscriber subscriber);

  /// Changes output keys, for this producer and later ones.
  Result<> change(const Fields& keys);

  /// Lets go of its frame if another node has a newer one, unless its own producer is at work. Its
  /// renditions then take relayed packets, until a frame is published here.
  bool yield_to(Clock::time_point their_last_frame);
  /// Tells it the size of the frames on another node, for its cards.
  void expect(Size size);
  /// Dismisses its producer for one on another node, unless that is a source of its own.
  void dismiss_duplicate_producer();
  [[nodiscard]] std::vector<std::shared_ptr<Rendition>> viewed_renditions() const;

  /// Notices a lost signal, and forgets idle renditions. It is called twice a second.
  void tick(Clock::time_point now);

  /// Ends the subscriptions, once the producer has left.
  void close();

  /// Dismisses the producer, and ends the subscriptions now.
  void end(const Error& reason);

  /// When its producer left, if it has neither producer nor subscribers. For a stream that never
  /// had a frame, that is the beginning of time.
  [[nodiscard]] std::optional<Clock::time_point> abandoned_since() const;

  [[nodiscard]] const std::string& name() const { return setup_.name; }
  [[nodiscard]] StreamStatus status() const;

 private:
  // These need the lock.
  void reconfigure(bool frame_follows = false);
  void dismiss(const Error& reason);
  void dismiss_if_silent(Clock::time_point now);
  void close_renditions();
  bool forget_idle_rendition(Clock::time_point idle_before);
  [[nodiscard]] bool held(Clock::time_point now) const;
  [[nodiscard]] bool watched() const;
  [[nodiscard]] bool has_signal(Clock::time_point now) const;

  const Rendition::Setup setup_;
  const std::size_t max_renditions_;
  mutable std::mutex mutex_;
  Recipe producers_recipe_;
  Fields change_;
  std::map<std::string, std::shared_ptr<Rendition>> renditions_;  ///< By change; "" is its own.
  Publisher* publisher_ = nullptr;
  std::shared_ptr<const Frame> frame_;  ///< The newest.
  std::uint64_t picture_ = 0;           ///< Changes when the pixels do.
  Clock::time_point last_frame_;
  Clock::time_point last_activity_;
  bool closing_ = false;
  StreamStatus status_;
  RateMeter frames_;
};

}  // namespace mjpegd
