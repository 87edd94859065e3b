#pragma once

// What FFmpeg may open. Left alone, it follows a list in any input to any file or server.

#include <string>
#include <string_view>

#include "encoder/base/text.h"
#include "server/sources/source.h"

namespace mjpegd {

/// The formats that are read from a server, or else from this machine, in the form of the option
/// `format_whitelist`. None of them names other inputs.
const std::string& allowed_formats(bool remote);

/// The options for a location that FFmpeg opens by itself: the protocols that it may use, and
/// whether to verify. It fails for a server that only FFmpeg could verify, since its versions
/// differ in whether they check the name, and in which connections they check at all.
Result<Fields> protocol_options(const SourceRequest& request);

/// Whether an RTSP server has sent FFmpeg from one URL on to another server, which FFmpeg would
/// then give the first URL's login.
bool carries_login_away(const char* from, const char* to);

}  // namespace mjpegd
