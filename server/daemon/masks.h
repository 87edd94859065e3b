#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "server/security/stream_rules.h"
#include "server/stream/hub.h"

namespace mjpegd {

/// Decides which mask each name has. A mask belongs to the name, and not to the stream, so that a
/// producer can't shed it by staying away or by going to another node. A MaskKeeper's lock guards
/// it.
class Masks {
 public:
  static constexpr std::size_t kMostChanged = 4096;

  /// The mask that a configuration gives a name.
  struct Configured {
    Mask mask;
    bool own = false;  ///< It is in the stream's own table, and is not the default for all.

    static Configured in(const HubConfig& config, const std::string& name);
    bool operator==(const Configured&) const = default;
  };

  /// An admin's change if that still holds, else `configured`, else what another node has
  /// configured.
  [[nodiscard]] Mask of(const std::string& name, const Configured& configured) const;

  /// The names whose mask may differ from the one that is configured here.
  [[nodiscard]] std::set<std::string> names() const;

  [[nodiscard]] Result<> has_room_for(const std::string& name) const;
  /// An admin has given this mask, which may be empty.
  void change(const std::string& name, Mask mask, const Configured& configured);
  /// Ends the name's change for good if the configuration has overruled it, and says if it did.
  bool end_overruled_change(const std::string& name, const Configured& before,
                            const Configured& configured);

  /// Takes all that the other nodes say, and keeps each change that is newer than its own.
  void learn(const std::vector<StreamRules>& rules);
  /// Takes the changes of an earlier run. One that took a configured mask off ends with its run,
  /// so that a restart never shows what the file hides.
  void restore(const std::vector<StreamRules>& rules);
  /// Adds the changes to what this node says.
  void describe(std::map<std::string, StreamRules>& rules) const;

 private:
  [[nodiscard]] Configured configured_anywhere(const std::string& name,
                                               const Configured& here) const;
  void record(const std::string& name, std::optional<Mask> mask, Mask overrides);

  std::map<std::string, MaskChange> changes_;
  std::map<std::string, Mask> configured_elsewhere_;
};

}  // namespace mjpegd
