#pragma once

#include <map>
#include <string>
#include <vector>

#include "proto/stream_rules.h"

namespace mjpegd {

/// Decides which mask each name has. A mask belongs to the name, and not to the stream, so that a
/// producer can't shed it by staying away or by going to another node. Its hub's lock guards it.
class Masks {
 public:
  static constexpr std::size_t kMostChanged = 4096;

  /// An admin's change if there is one, else `configured`, else what another node has configured.
  /// A change does not beat a mask that was configured after it, as by a node that has restarted.
  [[nodiscard]] Mask of(const std::string& name, const Mask& configured) const;

  [[nodiscard]] Result<> has_room_for(const std::string& name) const;
  /// An admin has given this mask, which may be empty.
  void change(const std::string& name, Mask mask, const Mask& configured);
  /// The configuration has been edited since, so it decides again.
  void undo_change(const std::string& name);

  /// Takes all that the other nodes say, and keeps each change that is newer than its own.
  void learn(const std::vector<StreamRules>& rules);
  /// Takes the changes of an earlier run. One that took a configured mask off ends with its run,
  /// so that a restart never shows what the file hides.
  void restore(const std::vector<StreamRules>& rules);
  /// Adds the changes to what this node says.
  void describe(std::map<std::string, StreamRules>& rules) const;

 private:
  [[nodiscard]] Mask configured_anywhere(const std::string& name, const Mask& here) const;
  void record(const std::string& name, std::optional<Mask> mask, Mask overrides);

  std::map<std::string, MaskChange> changes_;
  std::map<std::string, Mask> configured_elsewhere_;
};

}  // namespace mjpegd
