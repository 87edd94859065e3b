#pragma once

#include <set>
#include <string>

#include "server/files/disk.h"

namespace mjpegd {

/// The regular files that a command may read for that IN: the file itself, standard input, the
/// numbered pictures of a pattern, the files behind FFmpeg's protocols, and those of a playlist.
std::set<FileId> input_files(const std::string& input);

}  // namespace mjpegd
