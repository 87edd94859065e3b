#pragma once

#include <optional>

#include "server/http/exchange.h"

namespace mjpegd {

/// A card that says `text`, for one client, in the size that the keys in its query give the
/// stream's picture. The stream need not exist, or have had a frame. It gives nothing if the
/// encoder fails.
Task<std::optional<Packet>> make_lone_card(const Exchange& exchange, std::string stream,
                                           std::string_view text);

}  // namespace mjpegd
