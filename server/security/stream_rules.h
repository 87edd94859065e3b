#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/keys/mask.h"

namespace mjpegd {

/// An admin's change to the mask of a stream name.
struct MaskChange {
  std::int64_t version = 0;  ///< The later change has the higher one.
  std::optional<Mask> mask;  ///< Not set if the configuration decides again.
  Mask overrides;            ///< The mask that was configured when the change was made.

  bool operator==(const MaskChange&) const = default;
};

/// The size of the first picture that a mask was applied to. Other sizes scale the mask.
struct MaskSize {
  std::string mask;  ///< As the key spells it.
  Size size;
  std::int64_t since = 0;  ///< In microseconds of Unix time. Among nodes, the earliest holds.

  bool operator==(const MaskSize&) const = default;
};

/// What protects a name, whichever node its producer and its viewers come to.
struct StreamRules {
  std::string name;
  // These are the digests of the stream's own tokens, or empty.
  std::string view_digest;
  std::string publish_digest;
  Mask mask;  ///< As it is configured.
  std::optional<MaskChange> mask_change;
  std::vector<MaskSize> mask_sizes;

  bool operator==(const StreamRules&) const = default;
};

/// Turns a map of rules into a list, and fills in each rule's name from its key.
inline std::vector<StreamRules> listed(std::map<std::string, StreamRules> by_name) {
  std::vector<StreamRules> rules;
  for (auto& [name, rule] : by_name) rules.emplace_back(std::move(rule)).name = name;
  return rules;
}

}  // namespace mjpegd
