#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "encoder/pipeline/pipeline.h"
#include "server/stream/rate_meter.h"

namespace mjpegd {

struct RenditionStatus {
  Settings settings;
  std::size_t viewers = 0;
  std::uint64_t frames_encoded = 0;
  std::uint64_t frames_dropped = 0;
  double frames_per_second = 0;
  double bits_per_second = 0;
  double delay_ms = 0;  ///< From a frame's last byte to its packet, smoothed.
  std::string error;    ///< Why the last frame could not be encoded.
};

/// One encoding of a stream, shared by its subscribers. It holds the newest packet only, and
/// encodes nothing while nobody is subscribed. Thread-safe.
class Rendition {
 public:
  /// Says that something has changed. It runs on any thread and must not block or call back.
  using Wake = std::function<void()>;

  /// A viewer's place in a rendition. One thread at a time may use it.
  class Subscription {
   public:
    Subscription(std::shared_ptr<Rendition> rendition, Wake wake);
    ~Subscription();
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;

    /// The outcome of the newest frame, unless it was taken before.
    std::optional<Result<Packet>> take();

    /// Whether take() has given all that it ever will.
    [[nodiscard]] bool ended() const;

   private:
    std::shared_ptr<Rendition> rendition_;
    std::list<Wake>::iterator entry_;
    std::uint64_t taken_version_ = 0;
  };

  /// `name` is for the log.
  static std::shared_ptr<Rendition> make(std::string name, Backend& backend,
                                         std::size_t queue_limit);

  /// Holds from the next frame on.
  void configure(const Settings& settings);

  /// Encodes the frame now if there are subscribers. Else the newest is kept for the first one.
  void offer(std::shared_ptr<const Frame> frame);

  /// Takes a packet that its producer had encoded anyway.
  void deliver(const Packet& packet);

  /// No more frames will come: subscriptions end after those in flight.
  void close();

  [[nodiscard]] RenditionStatus status() const;

 private:
  explicit Rendition(std::string name) : name_(std::move(name)) {}

  void collect();
  // These need the lock.
  void encode(std::shared_ptr<const Frame> frame);
  void accept(const Packet& packet);
  void reject(const Error& error);
  void wake_all() const;

  const std::string name_;
  mutable std::mutex mutex_;
  std::optional<Pipeline> pipeline_;
  std::list<Wake> subscribers_;
  std::shared_ptr<const Frame> unencoded_;
  std::optional<Result<Packet>> newest_;
  std::uint64_t version_ = 0;         ///< Of `newest_`.
  std::uint64_t fresh_sequence_ = 0;  ///< Packets before this one are stale.
  bool closed_ = false;
  RenditionStatus status_;
  RateMeter frames_;
  RateMeter bytes_;
};

}  // namespace mjpegd
