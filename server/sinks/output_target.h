#pragma once

#include <optional>
#include <string_view>

#include "encoder/base/locator.h"
#include "engine/keys/option_table.h"
#include "engine/keys/recipe_patch.h"

namespace mjpegd {

/// Where an output goes, and the keys that it has of its own.
struct OutputTarget {
  Locator url;
  RecipePatch keys;
  std::optional<Ratio> playback_rate;
  Occasions occasions;

  [[nodiscard]] bool has_occasions() const { return occasions.when != Occasions::When::always; }
  /// Its keys, and those that only a recording has, for the status.
  [[nodiscard]] Fields shown_keys() const;

  bool operator==(const OutputTarget&) const = default;
};

/// Reads URL or URL#key=value&key=value, whose values may have %XX. A # that no known key follows
/// is part of the URL, or of a value.
Result<OutputTarget> parse_output_target(std::string_view text);

}  // namespace mjpegd
