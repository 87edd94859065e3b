#include "server/files/file_lock.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <utility>

namespace mjpegd {
namespace {

/// The locked bytes lie far beyond the end of any file, because SMB keeps readers out of them.
/// Each process locks a random number of them, and recognises its own locks by that length. A
/// process ID would not do, since containers all use the same few.
struct flock lock_request(short type) {
  static const off_t own_length = 1 + static_cast<off_t>(std::random_device()() >> 2);
  constexpr off_t kStart = off_t{1} << (8 * sizeof(off_t) - 2);
  struct flock request{};
  request.l_type = type;
  request.l_whence = SEEK_SET;
  request.l_start = kStart;
  request.l_len = own_length;
  return request;
}

}  // namespace

bool lock_file(int descriptor) {
  struct flock request = lock_request(F_WRLCK);
  return fcntl(descriptor, F_OFD_SETLK, &request) == 0 || (errno != EAGAIN && errno != EACCES);
}

void unlock_file(int descriptor) {
  struct flock request = lock_request(F_UNLCK);
  fcntl(descriptor, F_OFD_SETLK, &request);
}

LockHolder lock_holder(const std::filesystem::path& file) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return LockHolder::nobody;
  struct flock found = lock_request(F_WRLCK);
  const bool locked = fcntl(descriptor, F_OFD_GETLK, &found) == 0 && found.l_type != F_UNLCK;
  close(descriptor);
  if (!locked) return LockHolder::nobody;
  return found.l_len == lock_request(F_WRLCK).l_len ? LockHolder::this_process
                                                    : LockHolder::another_process;
}

std::error_code LockFile::take() {
  constexpr int kMostTries = 3;
  release();
  for (int tries = 0; tries < kMostTries; ++tries) {
    const int descriptor = open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0) {
      const std::error_code error(errno, std::generic_category());
      if (lock_holder(path_) != LockHolder::nobody) break;
      // A process of another user may have left the file behind when it was killed.
      if (error.value() == EACCES && unlink(path_.c_str()) == 0) continue;
      return error;
    }
    const std::optional<FileStatus> status = file_status(descriptor);
    // The last holder may have removed the file between the open and the lock.
    if (status && lock_file(descriptor) && names_file(path_, status->id)) {
      descriptor_ = descriptor;
      id_ = status->id;
      return {};
    }
    close(descriptor);
  }
  return make_error_code(std::errc::device_or_resource_busy);
}

void LockFile::release() {
  if (held()) unlink(path_.c_str());
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
}

}  // namespace mjpegd
