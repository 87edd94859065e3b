#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

#include "encoder/base/result.h"

namespace mjpegd {

/// Identifies a file, even after it has been renamed.
struct FileId {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;

  auto operator<=>(const FileId&) const = default;
};

struct FileStatus {
  FileId id;
  bool regular = false;
  std::uintmax_t size = 0;
  std::uintmax_t disk_bytes = 0;  ///< The room that it takes on the disk.
  double changed = 0;             ///< The time of its last write, in Unix seconds.
};

/// These give nothing if there is no such file. Only link_status() does not follow a link.
std::optional<FileStatus> file_status(const std::filesystem::path& path);
std::optional<FileStatus> file_status(int descriptor);
std::optional<FileStatus> link_status(const std::filesystem::path& path);

/// Whether the path still leads to that file.
bool names_file(const std::filesystem::path& path, FileId id);

/// The folder that the path is in, which is `.` for a bare name.
std::filesystem::path folder_of(const std::filesystem::path& path);

/// Waits until the disk has the file's bytes. On failure it gives false and sets errno.
bool sync_descriptor(int descriptor);

/// Waits until the disk has the bytes of these files, which are all in one folder.
Result<> sync_files(std::span<const std::filesystem::path> files);

/// Waits until the disk has the folder's names, on the file systems that can do that.
void sync_folder(const std::filesystem::path& folder);

/// Renames a file, unless `to` exists. On failure it gives false and sets errno.
bool rename_to_new(const std::filesystem::path& from, const std::filesystem::path& to);

/// Gives `to` the mode of `from`, and its owner as far as this process may.
void copy_permissions(const std::filesystem::path& from, const std::filesystem::path& to);

/// Why that file could not be created together with its folders, if it could not. It writes
/// nothing.
std::error_code why_not_creatable(const std::filesystem::path& file);

}  // namespace mjpegd
