#pragma once

#include <optional>
#include <string>

#include "server/http/exchange.h"
#include "server/viewers/viewer.h"

namespace mjpegd {

/// The last value of a key in the query, in lower case.
std::optional<std::string> query_value(const Request& request, std::string_view key);

/// The moment that a key in the query gives, if it is there.
Result<std::optional<WallTime>> time_in_query(const Request& request, std::string_view key);

/// The output keys in the query. Other keys are ignored, since players and caches add their own.
Result<RecipePatch> output_keys_in(const Request& request);

/// What the query asks of `stream`, on a route that gives `codec`, or any codec if that is not set.
Result<Viewer::Request> viewer_request(const Exchange& exchange, const std::string& stream,
                                       std::optional<Codec> codec, Reader reader);

}  // namespace mjpegd
