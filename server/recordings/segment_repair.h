#pragma once

#include <filesystem>
#include <future>
#include <mutex>
#include <vector>

#include "server/files/stop_flag.h"
#include "server/recordings/recording_folder.h"

namespace mjpegd {

/// Mends the segments that an earlier run left without their end, so that they state their duration
/// and have an index. It has a thread of its own, since a segment can take gigabytes.
class SegmentRepair : NoCopy {
 public:
  using Path = std::filesystem::path;

  /// Each mended copy is written to `draft`, and takes the segment's place under `files_mutex`.
  SegmentRepair(std::vector<Path> segments, Path draft, const RecordingFolder& folder,
                std::mutex& files_mutex);
  /// Gives it half a second more. What is left is mended at the next start.
  ~SegmentRepair();

 private:
  void run(const std::vector<Path>& segments);
  Result<> mend(const Path& segment);

  const Path draft_;
  const RecordingFolder& folder_;
  std::mutex& files_mutex_;
  StopFlag stop_ = false;
  std::future<void> thread_;
};

}  // namespace mjpegd
