#pragma once

#include <memory>
#include <string>

#include "server/media/packet_writer.h"

namespace mjpegd {

/// Writes the container that the path's extension names. The first packet creates the file.
std::unique_ptr<PacketWriter> make_container_writer(const std::string& path);

}  // namespace mjpegd
