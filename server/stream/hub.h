#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "proto/options.h"
#include "server/stream/stream.h"

namespace mjpegd {

struct HubConfig {
  Options defaults;
  std::map<std::string, Fields> named;  ///< Options of single streams, over the defaults.
  std::size_t max_streams = 64;
  StreamLimits limits;

  [[nodiscard]] Result<Options> options_of(const std::string& name) const;
};

/// All the streams, by name. Thread-safe.
class Hub {
 public:
  static constexpr std::chrono::seconds kKeepAbandoned{60};

  Hub(const Engine& engine, HubConfig config) : engine_(engine), config_(std::move(config)) {}

  /// The defaults, then the options configured for `name`, then a producer's own `fields`.
  [[nodiscard]] Result<Options> options_for(const std::string& name, const Fields& fields) const;

  /// Creates a stream that stays, with or without a producer.
  Result<> declare(const std::string& name);

  /// Creates the stream if need be. At the limit, the one abandoned longest makes way.
  Result<std::unique_ptr<Publisher>> claim(const std::string& name, Producer producer,
                                           Stream::Clock::time_point now = Stream::Clock::now());

  /// Null if there is none.
  [[nodiscard]] std::shared_ptr<Stream> find(const std::string& name) const;

  /// In the order of their names.
  [[nodiscard]] std::vector<std::shared_ptr<Stream>> streams() const;

  /// For the viewers of a stream that is on another node. One without frames stands in for it here.
  Result<std::shared_ptr<Stream>> find_or_create(const std::string& name);

  /// Ends a stream, and says if there was one. A declared stream starts afresh.
  bool remove(const std::string& name);

  /// In the order of their names.
  [[nodiscard]] std::vector<StreamStatus> statuses() const;

  /// Ticks each stream, and forgets those that were abandoned more than kKeepAbandoned ago.
  void tick(Stream::Clock::time_point now = Stream::Clock::now());

  /// Closes every stream, and takes no more producers.
  void close();
  [[nodiscard]] bool closed() const;

  /// Fails, with the reason, if the limit on streams would keep every new producer out.
  [[nodiscard]] Result<> has_room_for_producer() const;

  [[nodiscard]] const Engine& engine() const { return engine_; }

 private:
  // These need the lock.
  Result<> create(const std::string& name);
  [[nodiscard]] Error too_many_streams() const;
  bool evict_oldest(Stream::Clock::time_point abandoned_before);

  const Engine& engine_;
  const HubConfig config_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Stream>> streams_;
  std::set<std::string> declared_;
  bool closed_ = false;
};

}  // namespace mjpegd
