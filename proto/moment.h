#pragma once

#include <chrono>
#include <string_view>

#include "encoder/base/result.h"

namespace mjpegd {

/// Reads Unix seconds, an RFC 3339 time with its zone, or a negative number of seconds from `now`.
/// It is exact to the microsecond. `key` is for the error.
Result<std::chrono::system_clock::time_point> parse_moment(
    std::string_view key, std::string_view text, std::chrono::system_clock::time_point now);

}  // namespace mjpegd
