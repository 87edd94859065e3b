#pragma once

#include <memory>
#include <string>

#include "server/files/file.h"
#include "server/files/stop_flag.h"
#include "server/media/packet_writer.h"

namespace mjpegd {

struct ContainerTarget {
  std::string name;             ///< For messages.
  std::string url;              ///< As FFmpeg takes it.
  const char* muxer = nullptr;  ///< Null to go by the extension.
  /// Each packet goes to the system at once, in a form that plays without the file's end.
  bool live = false;
  /// Set for the network, where every wait also has a limit. It must outlive the writer.
  const StopFlag* stop = nullptr;
  /// If it is set, it is written in place of `url`. It must outlive the writer, which leaves it
  /// open.
  OutputFile* file = nullptr;

  /// The path gives only the kind of container, and the name for messages.
  static ContainerTarget in_file(OutputFile& file, const std::string& path, bool live) {
    return {.name = path, .url = "file:" + path, .live = live, .file = &file};
  }
};

/// Writes packets of one format through FFmpeg. For a URL, the first packet connects.
std::unique_ptr<PacketWriter> make_container_writer(ContainerTarget target);

}  // namespace mjpegd
