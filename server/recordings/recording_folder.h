#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "server/files/file_lock.h"

namespace mjpegd {

/// A hidden file beside an output's files, such as `cams/.door.mkv.lock` for `cams/door.mkv`.
std::filesystem::path side_file(const std::filesystem::path& recording, std::string_view suffix);

/// The folder of one output's files: whether it can be written, whether its disk has room, and the
/// lock that keeps a second daemon from those files.
class RecordingFolder {
 public:
  using Path = std::filesystem::path;

  /// `recording` is the output's path, such as `cams/door.mkv`.
  explicit RecordingFolder(Path recording, std::optional<std::uintmax_t> min_free = {});

  /// Creates the folder and takes the lock, unless it has that. Gives whether it has taken it now.
  Result<bool> claim();
  [[nodiscard]] bool ever_claimed() const { return ever_claimed_; }

  // These change nothing, and any thread may call them.
  [[nodiscard]] Result<> check_writable() const;
  [[nodiscard]] Result<> check_unlocked() const;
  /// Whether so many more bytes would leave enough of the disk free.
  [[nodiscard]] Result<> check_room(std::uintmax_t bytes) const;
  /// All three.
  [[nodiscard]] Result<> check() const;

 private:
  [[nodiscard]] Error failure(const std::error_code& error) const;

  const Path recording_;
  const Path folder_;
  const std::optional<std::uintmax_t> min_free_;
  LockFile lock_;
  bool ever_claimed_ = false;
};

}  // namespace mjpegd
