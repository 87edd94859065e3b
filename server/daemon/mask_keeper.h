#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "server/daemon/masks.h"

namespace mjpegd {

/// Gives the hub its configuration, together with the masks of the admin and of other nodes. All
/// changes to either go through here, so a stream never sees one without the other. Thread-safe.
class MaskKeeper {
 public:
  /// Keeps the rules for the next run.
  using Save = std::function<Result<>(const std::vector<StreamRules>&)>;

  /// `on_change` says that to_keep() may differ. It must neither block nor call this.
  MaskKeeper(Hub& hub, HubConfig config, std::function<void()> on_change)
      : hub_(hub), on_change_(std::move(on_change)), config_(std::move(config)) {}

  void configure(const HubConfig& config);

  /// Changes a stream's keys, among which is its mask. The mask also holds for later streams of the
  /// name. Nothing changes unless `save` succeeds, which is called without the lock.
  Result<> change(Stream& stream, const RecipePatch& keys, const Save& save);

  /// Takes all that the other nodes say of masks.
  void learn(const std::vector<StreamRules>& rules);
  /// What this node says of them, by name.
  [[nodiscard]] std::map<std::string, StreamRules> rules() const;

  /// What the configuration does not say of masks, and so would be lost at a restart.
  [[nodiscard]] std::vector<StreamRules> to_keep() const;
  void restore(const std::vector<StreamRules>& kept);

 private:
  [[nodiscard]] std::map<std::string, StreamRules> describe(const Masks& masks) const;

  // These need the lock.
  void spare_configured_sizes();
  void configure_hub();

  Hub& hub_;
  const std::function<void()> on_change_;
  mutable std::mutex mutex_;
  HubConfig config_;
  Masks masks_;
};

}  // namespace mjpegd
