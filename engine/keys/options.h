#pragma once

#include <span>
#include <string>
#include <string_view>

#include "encoder/base/result.h"
#include "encoder/base/text.h"
#include "engine/keys/input_format.h"
#include "engine/keys/option_table.h"
#include "engine/keys/recipe.h"

namespace mjpegd {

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

}  // namespace mjpegd
