#include "server/recordings/recording_folder.h"

#include <algorithm>

#include "server/log/errors.h"
#include "server/recordings/segment_name.h"

namespace mjpegd {

std::filesystem::path side_file(const std::filesystem::path& recording, std::string_view suffix) {
  return folder_of(recording) / fmt::format(".{}.{}", recording.filename().string(), suffix);
}

RecordingFolder::RecordingFolder(Path recording, std::optional<std::uintmax_t> min_free)
    : recording_(std::move(recording)),
      folder_(folder_of(recording_)),
      min_free_(min_free),
      lock_(side_file(recording_, "lock")) {}

Result<bool> RecordingFolder::claim() {
  if (lock_.held()) return false;
  TRY(check_writable());
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  if (!error) error = lock_.take();
  if (error) return failure(error);
  ever_claimed_ = true;
  return true;
}

Result<> RecordingFolder::check_writable() const {
  const std::error_code error = why_not_creatable(SegmentName().path_for(recording_));
  return error ? failure(error) : Result<>();
}

Result<> RecordingFolder::check_unlocked() const {
  if (lock_holder(side_file(recording_, "lock")) != LockHolder::another_process) return {};
  return failure(make_error_code(std::errc::device_or_resource_busy));
}

Result<> RecordingFolder::check_room(std::uintmax_t bytes) const {
  constexpr std::uintmax_t kUsualMinFree = 1'000'000'000;
  std::error_code missing;
  const std::filesystem::space_info space = std::filesystem::space(folder_, missing);
  // Some network file systems state no size.
  if (missing || space.capacity == 0) return {};
  const std::uintmax_t least = min_free_.value_or(std::min(kUsualMinFree, space.capacity / 20));
  if (space.available >= least + bytes) return {};
  return errors::io(
      "can't record to {}: the disk is nearly full; {} bytes must stay free, so make room, limit "
      "the recordings with --max-disk, or lower --min-free",
      recording_.string(), least);
}

Result<> RecordingFolder::check() const {
  Result<> sound = check_writable();
  if (sound) sound = check_unlocked();
  return sound ? check_room(0) : sound;
}

Error RecordingFolder::failure(const std::error_code& error) const {
  const std::string why =
      error == std::errc::device_or_resource_busy
          ? "another daemon is recording there; stop that one, or choose another path"
          : error.message() + "; choose a folder that the daemon can write, or mend this one";
  return errors::io("can't record to {}: {}", recording_.string(), why);
}

}  // namespace mjpegd
