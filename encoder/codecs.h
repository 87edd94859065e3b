#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "encoder/packet.h"

namespace mjpegd {

class SteppedJob;

/// A row of the table of codecs: all that the rest of the program knows of one.
struct CodecInfo {
  Codec codec;
  std::string_view name;         ///< The value of the key `codec`.
  std::string_view title;        ///< For messages.
  std::string_view ffmpeg_name;  ///< For containers.

  std::string_view frame_type;     ///< The media type of one packet.
  std::string_view sequence_type;  ///< The media type of packets back to back.
  std::string_view file_type;      ///< The media type of file_header() plus a packet.

  /// The endings of the files that hold its packets. Messages suggest the first two.
  std::span<const std::string_view> extensions;
  std::string_view boxed_extension;  ///< The ending whose files take a file_header(), if any.
  /// What precedes a packet in a file that holds one picture.
  std::string (*file_header)(const Packet& packet);

  /// Whether packets have the samples as they came, and not JFIF's range and matrix.
  bool keeps_samples;
  bool shown_by_browsers;

  /// Says why the settings don't suit the codec; null if they do.
  const char* (*find_fault)(const Settings& settings);

  /// Null for JPEG, which each back end has kernels of its own for.
  std::unique_ptr<SteppedJob> (*make_job)(std::shared_ptr<const Frame> frame,
                                          const Settings& settings, BufferPool& packets,
                                          Priority priority);
};

std::span<const CodecInfo> codec_table();
const CodecInfo& codec_info(Codec codec);

/// Null if there is none of that name.
const CodecInfo* find_codec(std::string_view name);

}  // namespace mjpegd
