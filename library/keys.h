#pragma once

#include <cstddef>
#include <string_view>

#include "backends/registry.h"
#include "encoder/settings.h"
#include "engine/keys/input_format.h"
#include "engine/keys/recipe_patch.h"

namespace mjpegd::library {

inline constexpr std::size_t kMaxKeysBytes = 4096;

/// All that the keys of mjpegd_create() say.
struct Setup {
  InputOptions options;  ///< As they were given, since what is guessed depends on the size.
  InputFormat input;
  Recipe recipe;
  BackendOptions backend;
};

Result<Setup> parse_keys(std::string_view keys);

}  // namespace mjpegd::library
