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

/// The grey samples that become black and white. With neither set, each frame's own are found.
struct Levels {
  int black = 0;
  int white = 0;

  bool operator==(const Levels&) const = default;
};

/// All the output keys: how a stream's frames become packets.
struct Recipe {
  /// The keys that have a value even when nobody gave them. Giving one rules out passthrough.
  struct Given {
    bool quality = false;
    bool coding = false;
    bool sampling = false;
    bool restart = false;

    bool operator==(const Given&) const = default;
  };

  std::optional<Ratio> fps;       ///< A ceiling.
  std::optional<Ratio> idle_fps;  ///< A ceiling while nothing moves.
  Mask mask;
  Reshaping reshaping;
  Settings settings;
  bool deinterlace = false;
  std::optional<Levels> levels;
  bool passthrough = true;
  Given given;

  bool operator==(const Recipe&) const = default;
};

struct Options {
  InputOptions input;
  Recipe output;
  bool adapt = false;  ///< A viewer's picture follows its link.
  bool meta = false;   ///< A viewer asks for metadata where it does not come by itself.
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

/// Reads the keys among `fields` that only a viewer can give, and passes over all others.
Result<Options> read_viewer_options(const Fields& fields);

/// The same for those of a recording, which it takes out of `fields`.
Result<Options> take_recording_options(Fields& fields);

/// Overrides `options` field by field, but refuses a viewer's or a recording's key. `other_keys`,
/// which the caller has taken out already, are offered too when a key is unknown.
Result<Options> apply_options(Options options, const Fields& fields,
                              std::span<const std::string_view> other_keys = {});

/// The same, but if `fields` change the codec, the keys that only the old codec takes are cleared.
Result<Options> override_options(Options options, const Fields& fields);

/// Refuses what makes no sense together, or for such frames.
Result<> check_recipe(const Recipe& recipe, const FrameFormat& format);

/// Whether such frames go out as the JPEGs that they came as.
bool passes_through(const Recipe& recipe, const FrameFormat& format);

/// Every key of one side, in a form that apply_options reads back. Keys that are off have no value.
Fields show_options(const InputOptions& input);
Fields show_options(const Recipe& output);

/// Checks a change to output keys, and spells it in one way, so that equal changes compare equal.
/// To give only one of `width` and `height` clears the other.
Result<Fields> normalize_change(const Fields& fields);

/// `change` has been checked, as by normalize_change().
Recipe with_change(const Recipe& recipe, const Fields& change);

/// A line for people: the keys of `format`, and which of them were guessed.
std::string describe(const FrameFormat& format, Guesses guessed);

/// A warning if such frames would show combs, and else nothing.
std::optional<std::string> interlacing_warning(const Recipe& recipe, const FrameFormat& format);

}  // namespace mjpegd
