#pragma once

#include "server/config/config.h"
#include "server/security/tokens.h"
#include "server/stream/hub.h"

namespace mjpegd {

/// Reads all the tokens that the configuration names.
Result<Tokens::Loaded> read_tokens(const Config& config);

/// Removes the tokens that have been taken out of a stream's table. Any other token that has left
/// the configuration holds until a restart, and the log says so.
void retire_tokens(const Config& before, const Config& config, Tokens& tokens, Hub& hub);

}  // namespace mjpegd
