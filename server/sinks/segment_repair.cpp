#include "server/sinks/segment_repair.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "server/files/file.h"
#include "server/log/log.h"
#include "server/media/remux.h"

namespace mjpegd {
namespace {

using namespace std::string_view_literals;

/// A muxer fills in the size of Matroska's Segment element when it finishes.
bool is_unfinished_mkv(std::string_view start) {
  constexpr auto kSegmentOfUnknownSize = "\x18\x53\x80\x67\x01\xFF\xFF\xFF\xFF\xFF\xFF\xFF"sv;
  return start.starts_with("\x1A\x45\xDF\xA3") &&
         start.find(kSegmentOfUnknownSize) != std::string_view::npos;
}

/// Likewise the size of an AVI's last RIFF chunk. It has one for each gigabyte.
bool is_unfinished_avi(std::istream& file) {
  file.clear();
  for (std::streamoff at = 0;;) {
    std::array<char, 8> head{};
    if (!file.seekg(at).read(head.data(), head.size())) return false;
    if (std::string_view(head.data(), 4) != "RIFF") return false;
    std::uint32_t size = 0;
    for (int i = 7; i >= 4; --i) size = size << 8 | static_cast<std::uint8_t>(head[i]);
    if (size == 0 || size == UINT32_MAX) return true;
    at += 8 + std::streamoff{size} + size % 2;
  }
}

/// MOV is written in fragments, each complete in itself, so it is never unfinished.
bool is_unfinished(const std::filesystem::path& segment) {
  std::ifstream file(segment, std::ios::binary);
  std::array<char, 128> start{};
  const auto count = static_cast<std::size_t>(file.read(start.data(), start.size()).gcount());
  return is_unfinished_mkv({start.data(), count}) || is_unfinished_avi(file);
}

/// The copy must be on the disk before it takes the place of the only other one.
Result<> sync_to_disk(const std::filesystem::path& file) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  Result<> synced;
  if (descriptor < 0 || fsync(descriptor) != 0) synced = file_error("write", file.string());
  if (descriptor >= 0) close(descriptor);
  return synced;
}

}  // namespace

SegmentRepair::SegmentRepair(std::vector<Path> segments, Path draft, std::mutex& files_mutex)
    : draft_(std::move(draft)),
      files_mutex_(files_mutex),
      thread_(std::async(std::launch::async, &SegmentRepair::run, this, std::move(segments))) {}

SegmentRepair::~SegmentRepair() {
  thread_.wait_for(std::chrono::milliseconds(500));
  stop_ = true;
  thread_.wait();
}

void SegmentRepair::run(const std::vector<Path>& segments) {
  for (const Path& segment : segments) {
    if (stop_) return;
    if (!is_unfinished(segment)) continue;
    const Result<> mended = mend(segment);
    std::error_code ignored;
    std::filesystem::remove(draft_, ignored);
    mended ? log::info(fmt::format("mended {}, which was left unfinished", segment.string()))
           : log::warn(fmt::format("can't mend {}, which stays as it is: {}", segment.string(),
                                   mended.error().message));
  }
}

Result<> SegmentRepair::mend(const Path& segment) try {
  const std::uintmax_t bytes = std::filesystem::file_size(segment);
  const auto written = std::filesystem::last_write_time(segment);
  const Result<std::size_t> frames = remux(segment, draft_, stop_);
  if (!frames) return frames.error();
  if (*frames == 0) return Error{Error::Code::io, "it has no whole frame"};
  std::filesystem::last_write_time(draft_, written);
  if (Result<> synced = sync_to_disk(draft_); !synced) return synced;

  // If the recorder has deleted the segment meanwhile, this throws, and does not bring it back.
  const std::scoped_lock lock(files_mutex_);
  if (std::filesystem::file_size(segment) != bytes)
    return Error{Error::Code::io, "another program is still writing it"};
  std::filesystem::rename(draft_, segment);
  return {};
} catch (const std::filesystem::filesystem_error& error) {
  return Error{Error::Code::io, error.code().message()};
}

}  // namespace mjpegd
