#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "proto/options.h"
#include "server/stream/stream.h"

namespace mjpegd {

struct HubConfig {
  Options defaults;
  std::map<std::string, Fields> named;  ///< Options of single streams, over the defaults.
  std::size_t max_streams = 64;
  std::size_t queue = 2;  ///< Frames of a stream that may wait for the encoder.
  std::size_t max_frame_bytes = 256'000'000;
};

/// All the streams, by name. Thread-safe.
class Hub {
 public:
  static constexpr std::chrono::seconds kKeepAbandoned{60};

  Hub(Backend& backend, HubConfig config) : backend_(backend), config_(std::move(config)) {}

  /// The defaults, then the options configured for `name`, then a producer's own `fields`.
  [[nodiscard]] Result<Options> options_for(const std::string& name, const Fields& fields) const;

  /// Creates the stream if need be. At the limit, the one abandoned longest makes way.
  Result<std::unique_ptr<Stream::Publisher>> claim(
      const std::string& name, Producer producer,
      Stream::Clock::time_point now = Stream::Clock::now());

  /// Null if there is none.
  [[nodiscard]] std::shared_ptr<Stream> find(const std::string& name) const;

  /// In the order of their names.
  [[nodiscard]] std::vector<StreamStatus> statuses() const;

  /// Forgets the streams that were abandoned more than kKeepAbandoned ago.
  void sweep(Stream::Clock::time_point now = Stream::Clock::now());

  /// Closes every stream, and takes no more producers.
  void close();

  [[nodiscard]] Backend& backend() const { return backend_; }
  [[nodiscard]] const HubConfig& config() const { return config_; }

 private:
  /// Needs the lock.
  bool evict_oldest(Stream::Clock::time_point abandoned_before);

  Backend& backend_;
  const HubConfig config_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Stream>> streams_;
  bool closed_ = false;
};

}  // namespace mjpegd
