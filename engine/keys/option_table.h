#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/keys/input_format.h"
#include "engine/keys/recipe.h"

namespace mjpegd {

struct Options {
  InputOptions input;
  Recipe output;
  bool adapt = false;  ///< A viewer's picture follows its link.
  bool meta = false;   ///< A viewer asks for metadata where it does not come by itself.
  bool stale = false;  ///< A snapshot may be of any age.
  std::optional<Ratio> playback_rate;  ///< Of a recording.
};

/// A row of the one table behind flags, hellos, queries, JSON and the configuration file.
struct Option {
  enum class Side : std::uint8_t { input, output, viewer, recording };
  enum class Type : std::uint8_t { text, integer, toggle };

  std::string_view key;
  Side side;
  Type type;
  std::string_view values;  ///< Completes "give ...".
  std::string_view help;
  bool (*parse)(std::string_view value,
                Options& options);              ///< In lower case, unless it is free text.
  std::string (*show)(const Options& options);  ///< Empty if the key is off.
  bool of_stream = false;                       ///< A viewer can't choose it.
  bool Recipe::Given::* given = nullptr;  ///< If it is set, the value `auto` takes the key back.
};

std::span<const Option> option_table();

/// Finds a key spelt with underscores or hyphens. Null if there is none.
const Option* find_option(std::string_view key);

}  // namespace mjpegd
