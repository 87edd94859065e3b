#pragma once

#include "server/config/config.h"
#include "server/security/tokens.h"
#include "server/stream/hub.h"

/// How tokens and masks pass from one configuration to the next. A file that was saved empty or cut
/// short must open nothing, so a reload takes either away only for the value `off`.
namespace mjpegd {

/// Reads all the tokens that the configuration names.
Result<Tokens::Loaded> read_tokens(const Config& config);

/// Removes the tokens that are `off`. The log tells of those that have merely left the file.
void retire_tokens(const Config& config, Tokens& tokens, Hub& hub);

/// The new configuration's options, with the masks that have merely left the file. The log tells of
/// those.
HubConfig with_kept_masks(const HubConfig& before, const Config& config);

}  // namespace mjpegd
