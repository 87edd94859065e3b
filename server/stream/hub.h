#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "engine/keys/options.h"
#include "server/stream/mask_sizes.h"
#include "server/stream/masks.h"
#include "server/stream/stream.h"

namespace mjpegd {

struct HubConfig {
  Options defaults;
  std::map<std::string, Fields> named;  ///< Options of single streams, over the defaults.
  std::set<std::string> configured;     ///< All the streams that the configuration names.
  std::size_t max_streams = 64;
  StreamLimits limits;

  /// The fields of `named` have been checked.
  [[nodiscard]] Options options_of(const std::string& name) const;
  [[nodiscard]] Masks::Configured mask_of(const std::string& name) const;
};

bool gives_mask(const Fields& keys);

/// Fails if no frame could be taken or encoded with these options.
Result<> check_options(const Options& options, const FrameLimits& limits);

/// All the streams, by name. Thread-safe.
class Hub {
 public:
  static constexpr std::chrono::seconds kKeepAbandoned{60};

  /// Keeps the rules for the next run.
  using SaveMasks = std::function<Result<>(const std::vector<StreamRules>&)>;

  /// `on_mask_change` says that masks_to_keep() may differ. It runs on any thread, and must neither
  /// block nor call the hub.
  Hub(
      const Engine& engine, HubConfig config, std::function<void()> on_mask_change = [] {})
      : engine_(engine),
        on_mask_change_(std::move(on_mask_change)),
        config_(std::move(config)),
        mask_sizes_(on_mask_change_) {
    spare_configured_sizes();
  }

  /// The defaults, then the options configured for `name`, then a producer's own `fields`, which
  /// can't give a mask.
  [[nodiscard]] Result<Options> options_for(const std::string& name, const Fields& fields) const;

  /// Takes other options, for the streams that exist too. The limits stay as they were.
  void configure(const HubConfig& config);

  [[nodiscard]] std::set<std::string> configured_names() const;

  /// Changes a stream's output keys, among which is its mask. That also holds for later streams of
  /// the name. Nothing changes unless `save` succeeds, which is called without the lock.
  Result<> change_with_mask(Stream& stream, const Fields& keys, const SaveMasks& save);

  /// Takes all that the other nodes say of masks.
  void learn_masks(const std::vector<StreamRules>& rules);
  /// What this node says of them, by name.
  [[nodiscard]] std::map<std::string, StreamRules> mask_rules() const;

  /// What the configuration does not say of masks, and so would be lost at a restart.
  [[nodiscard]] std::vector<StreamRules> masks_to_keep() const;
  void restore_masks(const std::vector<StreamRules>& kept);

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

 private:
  // These need the lock.
  Result<> create(const std::string& name);
  [[nodiscard]] Options configured(const std::string& name) const;
  void configure_streams();
  void spare_configured_sizes();
  [[nodiscard]] std::vector<StreamRules> to_keep(const Masks& masks) const;
  [[nodiscard]] Error too_many_streams() const;
  bool evict_oldest(Stream::Clock::time_point abandoned_before);

  const Engine& engine_;
  const std::function<void()> on_mask_change_;
  EventLog events_;
  mutable std::mutex mutex_;
  HubConfig config_;
  Masks masks_;
  MaskSizes mask_sizes_;
  std::map<std::string, std::shared_ptr<Stream>> streams_;
  std::set<std::string> declared_;
  bool closed_ = false;
};

}  // namespace mjpegd
