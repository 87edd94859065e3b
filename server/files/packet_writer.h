#pragma once

#include <optional>
#include <string>

#include "encoder/packet.h"

namespace mjpegd {

/// Where packets go, one after another.
class PacketWriter : NoCopy {
 public:
  virtual ~PacketWriter() = default;

  virtual Result<> write(const Packet& packet) = 0;

  /// Whether packets now come too fast for the rate that it states, so that another should go on.
  [[nodiscard]] virtual bool outrun() const { return false; }

  /// Completes the output. Worth calling after a failure too, to keep what was written.
  virtual Result<> finish() = 0;
};

/// Whether the path ends in .avi, .mkv or .mov.
bool names_container(const std::string& path);

/// The codec that the path's extension stands for, if any.
std::optional<Codec> codec_named_by(const std::string& path);
/// Whether viewers take its files for still JPEGs.
bool names_stills(const std::string& path);
/// The same, for a path that is no pattern.
bool names_one_picture(const std::string& path);

/// Whether it is a kind of file, such as JP2, in which that codec's picture needs a header.
bool names_boxed_picture(const std::string& path, Codec codec);

Result<> check_codec_of(const std::string& path, Codec codec);

}  // namespace mjpegd
