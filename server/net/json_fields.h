#pragma once

#include <string_view>

#include "encoder/base/result.h"
#include "encoder/base/text.h"

namespace mjpegd {

/// The keys of a flat JSON object, with their values as an option would be typed.
Result<Fields> parse_json_fields(std::string_view text);

}  // namespace mjpegd
