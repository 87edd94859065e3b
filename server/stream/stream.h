#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "proto/input_format.h"
#include "server/stream/rendition.h"

namespace mjpegd {

struct StreamStatus {
  std::string name;
  bool live = false;
  std::optional<FrameFormat> format;  ///< Of the newest frame.
  Guesses guessed;
  std::uint64_t frames_in = 0;
  double frames_per_second = 0;
  std::string error;  ///< What stopped the producer.
  RenditionStatus output;
};

struct Producer {
  enum class Kind : std::uint8_t {
    pushing,   ///< A connection. If it falls silent, another may take its place.
    replying,  ///< The same, but it encodes each frame for its reply, and shares the packets.
    resident,  ///< A source of the daemon's own, which keeps its name.
  };

  Kind kind = Kind::pushing;
  std::string origin;  ///< For the log.
  Settings settings;
};

/// A name with at most one producer. It outlives its producers, so that viewers stay through a
/// restart. Thread-safe.
class Stream {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds kReplaceableAfter{3};

  /// A producer's hold on a stream.
  class Publisher {
   public:
    ~Publisher();
    Publisher(const Publisher&) = delete;
    Publisher& operator=(const Publisher&) = delete;

    /// Numbers the frame and passes it on. Fails if another producer has taken over.
    Result<> publish(const std::shared_ptr<Frame>& frame, Guesses guessed);

    /// Gives viewers a replying producer's packet of a frame that it has published.
    void share(const Packet& packet);

    /// Shows in the stream's status, until the next frame, why frames have stopped.
    void report(const Error& error);

   private:
    friend Stream;
    Publisher(std::shared_ptr<Stream> stream, Producer producer);

    std::shared_ptr<Stream> stream_;
    Producer producer_;
    std::uint64_t frames_ = 0;
  };

  Stream(std::string name, Backend& backend, std::size_t queue_limit);

  /// Fails if the stream has a producer that is not silent.
  static Result<std::unique_ptr<Publisher>> claim(const std::shared_ptr<Stream>& stream,
                                                  Producer producer, Clock::time_point now);

  [[nodiscard]] const std::shared_ptr<Rendition>& rendition() const { return rendition_; }

  /// Ends the subscriptions, once the producer has left.
  void close();

  /// When its producer left, if it has neither producer nor viewers. For a stream that never had a
  /// frame, that is the beginning of time.
  [[nodiscard]] std::optional<Clock::time_point> abandoned_since() const;

  [[nodiscard]] StreamStatus status() const;

 private:
  const std::shared_ptr<Rendition> rendition_;
  mutable std::mutex mutex_;
  const Publisher* publisher_ = nullptr;
  Clock::time_point last_activity_;
  bool closing_ = false;
  StreamStatus status_;
  RateMeter frames_;
};

}  // namespace mjpegd
