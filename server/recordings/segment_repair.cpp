#include "server/recordings/segment_repair.h"

#include <array>
#include <fstream>

#include "server/files/file_lock.h"
#include "server/log/log.h"
#include "server/modules/modules.h"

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

/// A crash cuts only the last frame. If the copy lacks more, FFmpeg has passed over damage, behind
/// which there may be frames that another program could still save.
bool lacks_more_than_a_frame(const Remuxed& copy, std::uintmax_t copy_bytes,
                             std::uintmax_t original_bytes) {
  constexpr std::uintmax_t kHeaderBytes = 8192;
  constexpr std::uintmax_t kFramingBytesEach = 32;
  return copy_bytes + 2 * copy.largest_frame + kHeaderBytes + kFramingBytesEach * copy.frames <
         original_bytes;
}

}  // namespace

SegmentRepair::SegmentRepair(std::vector<Path> segments, Path draft, const RecordingFolder& folder,
                             std::mutex& files_mutex)
    : draft_(std::move(draft)),
      folder_(folder),
      files_mutex_(files_mutex),
      thread_(std::async(std::launch::async, &SegmentRepair::run, this, std::move(segments))) {}

SegmentRepair::~SegmentRepair() {
  thread_.wait_for(std::chrono::milliseconds(500));
  stop_ = true;
  thread_.wait();
}

void SegmentRepair::run(const std::vector<Path>& segments) {
  std::error_code ignored;
  std::filesystem::remove(draft_, ignored);
  for (const Path& segment : segments) {
    if (stop_) return;
    if (!is_unfinished(segment) || lock_holder(segment) != LockHolder::nobody) continue;
    const Result<> mended = mend(segment);
    std::filesystem::remove(draft_, ignored);
    mended ? log::info("mended {}, which was left unfinished", segment.string())
           : log::warn("can't mend {}, which stays as it is: {}", segment.string(),
                       mended.error().message);
  }
}

Result<> SegmentRepair::mend(const Path& segment) try {
  const auto written = std::filesystem::last_write_time(segment);
  const FileStatus before = file_status(segment).value_or(FileStatus());
  if (!folder_.check_room(before.size))
    return errors::io("the disk has no room for a copy; make room, and start again");
  const Result<const FfmpegModule*> ffmpeg = load_ffmpeg("mending");
  const Remuxed copy = TRY(ffmpeg ? (*ffmpeg)->remux(segment, draft_, stop_) : ffmpeg.error());
  if (copy.frames == 0) return errors::io("it has no whole frame");
  if (lacks_more_than_a_frame(copy, std::filesystem::file_size(draft_), before.size))
    return errors::io("it is damaged, and a copy would leave some of it out");
  std::filesystem::last_write_time(draft_, written);
  // The copy must be on the disk before it takes the place of the only other one.
  TRY(sync_files(std::array{draft_}));
  copy_permissions(segment, draft_);
  {
    // A segment that the recorder has deleted meanwhile must not come back.
    const std::scoped_lock lock(files_mutex_);
    const std::optional<FileStatus> now = file_status(segment);
    if (!now || now->id != before.id || now->size != before.size || now->changed != before.changed)
      return errors::io("it was changed or deleted meanwhile");
    std::filesystem::rename(draft_, segment);
  }
  sync_folder(folder_of(segment));
  return {};
} catch (const std::filesystem::filesystem_error& error) {
  return errors::io(error.code().message());
}

}  // namespace mjpegd
