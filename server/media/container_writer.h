#pragma once

#include <memory>
#include <string>

#include "server/media/frame_source.h"
#include "server/media/packet_writer.h"

namespace mjpegd {

/// Writes the container that the path's extension names. The first packet creates the file. If it
/// is `live`, each packet goes to the system at once, in a form that plays without the file's end.
std::unique_ptr<PacketWriter> make_container_writer(const std::string& path, bool live = false);

/// Whether make_push_writer() takes the URL.
bool is_push_url(std::string_view url);

/// Sends RTP, or announces it to an RTSP server. All packets have one format, with their JPEGs'
/// sampling. `stop` must outlive the writer.
std::unique_ptr<PacketWriter> make_push_writer(const std::string& url, const StopFlag& stop);

}  // namespace mjpegd
