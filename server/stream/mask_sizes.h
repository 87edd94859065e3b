#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "server/security/stream_rules.h"

namespace mjpegd {

/// Remembers the size of the first picture that each mask met, by the stream's name and the mask's
/// text. So the mask covers the same things after the camera has changed its size. Thread-safe.
class MaskSizes {
 public:
  /// Once so many names are known, it takes no more that only the default mask would add. Four
  /// times as many may have masks of their own.
  static constexpr std::size_t kMostNames = 4096;
  /// A name with more masks than this forgets the oldest that is not configured.
  static constexpr std::size_t kMostOfOneName = 16;

  /// `on_change` runs on any thread, and must not block.
  explicit MaskSizes(std::function<void()> on_change) : on_change_(std::move(on_change)) {}

  /// Takes the texts of the default mask, and of the mask of each stream in the configuration.
  void configure(std::string default_mask, std::map<std::string, std::string> masks);

  /// The mask with its size, if that is known.
  [[nodiscard]] Mask recall(const std::string& name, Mask mask) const;

  /// The same, but a size that is not known becomes that of this picture. It fails if the mask does
  /// not fit the picture.
  Result<Mask> meet(const std::string& name, const Mask& mask, const FrameFormat& picture);

  /// Takes the sizes that other nodes, or earlier runs, have remembered.
  void learn(const std::vector<StreamRules>& rules);
  /// Adds all that it knows to the rules.
  void describe(std::map<std::string, StreamRules>& rules) const;

 private:
  // These need the lock.
  [[nodiscard]] bool has_room_for(const std::string& name, const std::string& mask) const;
  /// Says whether anything has changed.
  bool add(const std::string& name, const MaskSize& size);

  const std::function<void()> on_change_;
  mutable std::mutex mutex_;
  std::string default_mask_;
  std::map<std::string, std::string> configured_;
  std::map<std::string, std::vector<MaskSize>> sizes_;  ///< Each name has its oldest first.
};

}  // namespace mjpegd
