#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "encoder/result.h"
#include "encoder/settings.h"
#include "proto/input_format.h"
#include "proto/reshaping.h"
#include "proto/text.h"

namespace mjpegd {

/// All the output keys: how a stream's frames become packets.
struct Recipe {
  std::optional<Ratio> fps;  ///< A ceiling.
  Reshaping reshaping;
  Settings settings;

  bool operator==(const Recipe&) const = default;
};

struct Options {
  InputOptions input;
  Recipe output;
};

/// A row of the one table behind flags, hellos, queries, JSON and the configuration file.
struct Option {
  enum class Side : std::uint8_t { input, output };
  enum class Type : std::uint8_t { text, integer, toggle };

  std::string_view key;
  Side side;
  Type type;
  std::string_view values;  ///< Completes "give ...".
  std::string_view help;
  bool (*parse)(std::string_view lowered, Options& options);
  std::string (*show)(const Options& options);  ///< Empty if the key is off.
  bool of_stream = false;                       ///< A viewer can't choose it.
};

std::span<const Option> option_table();

/// Finds a key spelt with underscores or hyphens. Null if there is none.
const Option* find_option(std::string_view key);

/// Overrides `options` field by field. `other_keys`, which the caller has taken out already, are
/// offered too when a key is unknown.
Result<Options> apply_options(Options options, const Fields& fields,
                              std::span<const std::string_view> other_keys = {});

/// The same, but if `fields` change the codec, the keys that only the old codec takes are cleared.
Result<Options> override_options(Options options, const Fields& fields);

/// Refuses what makes no sense together, or for such frames.
Result<> check_recipe(const Recipe& recipe, const FrameFormat& format);

/// Every key of one side, in a form that apply_options reads back. Keys that are off have no value.
Fields show_options(const InputOptions& input);
Fields show_options(const Recipe& output);

/// Checks a change to output keys, and spells it in one way, so that equal changes compare equal.
/// To give only one of `width` and `height` clears the other.
Result<Fields> normalize_change(const Fields& fields);

/// `change` is from normalize_change().
Recipe with_change(const Recipe& recipe, const Fields& change);

/// A line for people: the keys of `format`, and which of them were guessed.
std::string describe(const FrameFormat& format, Guesses guessed);

}  // namespace mjpegd
