#pragma once

namespace mjpegd {

/// The program's name, release and commit, as in "mjpegd 1.2.3 (1a2b3c4)".
const char* version_line();

}  // namespace mjpegd
