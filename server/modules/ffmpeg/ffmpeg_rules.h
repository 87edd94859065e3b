#pragma once

// What FFmpeg may open. Left alone, it follows a list in any input to any file or server.

#include <string>

namespace mjpegd {

/// The formats that are read from a server, or else from this machine, in the form of the option
/// `format_whitelist`. None of them names other inputs.
const std::string& allowed_formats(bool remote);

/// Whether an RTSP server has sent FFmpeg from one URL on to another server, which FFmpeg would
/// then give the first URL's login.
bool carries_login_away(const char* from, const char* to);

}  // namespace mjpegd
