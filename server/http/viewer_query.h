#pragma once

#include <optional>
#include <string>

#include "server/http/request.h"
#include "server/stream/viewer.h"

namespace mjpegd {

/// The last value of a key in the query, in lower case.
std::optional<std::string> query_value(const Request& request, std::string_view key);

/// What the query asks of a route that gives `codec`, or any codec if that is not set.
Result<Viewer::Request> viewer_request(const Request& request, std::optional<Codec> codec,
                                       Reader reader);

}  // namespace mjpegd
