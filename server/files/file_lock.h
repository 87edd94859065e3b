#pragma once

#include <cstdint>
#include <filesystem>

#include "server/files/disk.h"

namespace mjpegd {

/// Locks a file that is open for writing, until unlock_file() or its close. It gives false only if
/// the file is locked already, so that a file system without locks can still be written.
bool lock_file(int descriptor);
void unlock_file(int descriptor);

enum class LockHolder : std::uint8_t { nobody, this_process, another_process };

/// Says who has locked the file, without taking the lock or creating the file.
LockHolder lock_holder(const std::filesystem::path& file);

/// An empty file that exists only to be locked. The destructor removes it.
class LockFile : NoCopy {
 public:
  explicit LockFile(std::filesystem::path path) : path_(std::move(path)) {}
  ~LockFile() { release(); }

  /// False also if the file has been removed or renamed, since another process could then make a
  /// new one.
  [[nodiscard]] bool held() const { return descriptor_ >= 0 && names_file(path_, id_); }

  /// Fails with `device_or_resource_busy` if the file is locked already.
  std::error_code take();

 private:
  void release();

  const std::filesystem::path path_;
  int descriptor_ = -1;
  FileId id_;
};

}  // namespace mjpegd
