#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "server/media/packet_writer.h"

namespace mjpegd {

struct RecordingLimits {
  std::chrono::seconds segment{600};
  std::uintmax_t max_bytes = 10'000'000'000;  ///< Of all the segments of one recording.
};

Result<> check_recording_path(const std::string& path);

/// For `cams/door.mkv`, writes segments such as `cams/door-20260131-235959-250.mkv`, named by the
/// UTC time of their first frame. To keep within the limit, it deletes the oldest files that are
/// named so, those of earlier runs too.
std::unique_ptr<PacketWriter> make_recorder(const std::string& path, RecordingLimits limits);

}  // namespace mjpegd
