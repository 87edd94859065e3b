#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "server/stream/publisher.h"

namespace mjpegd {

struct HubConfig {
  RecipePatch defaults;
  std::map<std::string, RecipePatch> named;  ///< The keys of single streams.
  std::set<std::string> configured;          ///< All the streams that the configuration names.
  /// These take the place of the configured masks. They are an admin's, or another node's.
  std::map<std::string, Mask> masks;
  std::size_t max_streams = 64;
  StreamLimits limits;

  [[nodiscard]] KeyLayers keys_of(const std::string& name) const;
  [[nodiscard]] Options options_of(const std::string& name) const {
    return keys_of(name).options();
  }
};

/// Fails if no frame could be taken or encoded with these options.
Result<> check_options(const Options& options, const FrameLimits& limits);

/// All the streams, by name. Thread-safe.
class Hub {
 public:
  static constexpr std::chrono::seconds kKeepAbandoned{60};

  /// `on_mask_size` says that mask_sizes() has changed. It runs on any thread, and must neither
  /// block nor call the hub.
  Hub(
      const Engine& engine, HubConfig config, std::function<void()> on_mask_size = [] {})
      : engine_(engine), mask_sizes_(std::move(on_mask_size)), config_(std::move(config)) {}

  /// What holds for a producer with these keys, which can't give a mask.
  [[nodiscard]] Result<Options> options_for(const std::string& name, const RecipePatch& keys) const;

  /// Takes other keys and masks, for the streams that exist too. The limits stay as they were.
  void configure(HubConfig config);
  [[nodiscard]] std::set<std::string> configured_names() const;

  /// Creates a stream that stays, with or without a producer.
  Result<> declare(const std::string& name);
  /// From now on it expires as any other stream does.
  void undeclare(const std::string& name);
  /// Fails unless there is room for all these streams, once the `leaving` ones have been removed.
  [[nodiscard]] Result<> has_room_for(const std::set<std::string>& names,
                                      const std::set<std::string>& leaving) const;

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
  bool remove(const std::string& name, const std::string& reason);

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
  [[nodiscard]] EventLog& events() { return events_; }
  [[nodiscard]] MaskSizes& mask_sizes() { return mask_sizes_; }

 private:
  // These need the lock.
  Result<> create(const std::string& name);
  [[nodiscard]] KeyLayers keys_of(const std::string& name) const;
  [[nodiscard]] Error too_many_streams() const;
  bool evict_oldest(Stream::Clock::time_point abandoned_before);

  const Engine& engine_;
  MaskSizes mask_sizes_;
  EventLog events_;
  mutable std::mutex mutex_;
  HubConfig config_;
  std::map<std::string, std::shared_ptr<Stream>> streams_;
  std::set<std::string> declared_;
  bool closed_ = false;
};

}  // namespace mjpegd
