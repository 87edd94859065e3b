#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>

#include "engine/keys/input_format.h"
#include "engine/keys/recipe.h"

namespace mjpegd {

/// When a recording is written. Unless that is always, each occasion is a file of its own.
struct Occasions {
  enum class When : std::uint8_t { always, motion, trigger };
  static constexpr int kMostBefore = 60;
  static constexpr int kMostAfter = 3600;

  When when = When::always;
  double before = 5;  ///< The seconds that are kept before an occasion.
  double after = 5;   ///< The seconds that are kept after the last movement.

  bool operator==(const Occasions&) const = default;
};

/// A value for every key.
struct Options {
  InputOptions input;
  Recipe output;
  bool adapt = false;  ///< A viewer's picture follows its link.
  bool meta = false;   ///< A viewer asks for metadata where it does not come by itself.
  bool delta = false;  ///< A viewer takes patches.
  bool stale = false;  ///< A snapshot may be of any age.
  std::optional<Ratio> playback_rate;  ///< Of a recording.
  Occasions occasions;

  bool operator==(const Options&) const = default;
};

/// Finds a member of any struct within `Options`, so that `&Settings::quality` can name a key.
template <class Part, class T>
constexpr T& field_of(Options& options, T Part::* field) {
  Recipe& recipe = options.output;
  return std::get<Part&>(std::tie(options, options.input, recipe, recipe.reshaping, recipe.settings,
                                  recipe.settings.filters, options.occasions)).*
         field;
}

template <class Part, class T>
constexpr const T& field_of(const Options& options, T Part::* field) {
  return field_of(const_cast<Options&>(options), field);
}

/// A row of the one table behind flags, hellos, queries, JSON and the configuration file.
struct Option {
  enum class Side : std::uint8_t { input, output, viewer, recording };
  enum class Type : std::uint8_t { text, integer, toggle };

  std::string_view key;
  Side side;
  Type type;
  std::string_view values;  ///< Completes "give ...".
  std::string_view help;
  /// The value is in lower case, unless it is free text.
  bool (*parse)(std::string_view value, Options& options);
  std::string (*show)(const Options& options);  ///< Empty if the key is off.
  void (*copy)(const Options& from, Options& to);
  const void* (*address)(const Options& options);
  bool of_stream = false;                 ///< A viewer can't choose it.
  bool Recipe::Given::* given = nullptr;  ///< If it is set, the value `auto` takes the key back.
};

std::span<const Option> option_table();

/// Finds a key spelt with underscores or hyphens. Null if there is none.
const Option* find_option(std::string_view key);

}  // namespace mjpegd
