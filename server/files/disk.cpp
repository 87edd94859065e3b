#include "server/files/disk.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <tuple>

#include "server/files/file.h"

namespace mjpegd {
namespace {

/// `ask` is stat, fstat or lstat.
template <class File>
std::optional<FileStatus> status_by(int (*ask)(File, struct stat*), File file) {
  constexpr std::uintmax_t kBlockBytes = 512;
  struct stat status{};
  if (ask(file, &status) != 0) return {};
  return FileStatus{{status.st_dev, status.st_ino},
                    S_ISREG(status.st_mode),
                    static_cast<std::uintmax_t>(status.st_size),
                    static_cast<std::uintmax_t>(status.st_blocks) * kBlockBytes,
                    static_cast<double>(status.st_mtim.tv_sec) +
                        1e-9 * static_cast<double>(status.st_mtim.tv_nsec)};
}

Result<> sync_by_name(const std::filesystem::path& path, bool (*sync)(int)) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  Result<> synced;
  if (descriptor < 0 || !sync(descriptor)) synced = file_error("write", path.string());
  if (descriptor >= 0) close(descriptor);
  return synced;
}

/// The permissions of /proc and its like allow root to create files, but the kernel does not.
bool holds_no_files(const std::filesystem::path& folder) {
  constexpr std::array<std::uint32_t, 8> kKernelsOwn = {
      PROC_SUPER_MAGIC,   SYSFS_MAGIC,   CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC,
      DEVPTS_SUPER_MAGIC, DEBUGFS_MAGIC, TRACEFS_MAGIC,      SECURITYFS_MAGIC};
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 &&
         std::ranges::count(kKernelsOwn, static_cast<std::uint32_t>(system.f_type)) > 0;
}

}  // namespace

std::optional<FileStatus> file_status(const std::filesystem::path& path) {
  return status_by(stat, path.c_str());
}

std::optional<FileStatus> file_status(int descriptor) { return status_by(fstat, descriptor); }

std::optional<FileStatus> link_status(const std::filesystem::path& path) {
  return status_by(lstat, path.c_str());
}

bool names_file(const std::filesystem::path& path, FileId id) {
  const std::optional<FileStatus> status = file_status(path);
  return status && status->id == id;
}

std::filesystem::path folder_of(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

bool sync_descriptor(int descriptor) {
  // EINVAL means that the file system has no way to sync.
  return TEMP_FAILURE_RETRY(fsync(descriptor)) == 0 || errno == EINVAL;
}

Result<> sync_files(std::span<const std::filesystem::path> files) {
  // Each sync waits for the disk, so for many files one sync of the whole disk is quicker.
  constexpr std::size_t kMostOneByOne = 4;
  if (files.size() > kMostOneByOne)
    return sync_by_name(files.front(), [](int descriptor) { return syncfs(descriptor) == 0; });
  for (const std::filesystem::path& file : files) TRY(sync_by_name(file, sync_descriptor));
  return {};
}

void sync_folder(const std::filesystem::path& folder) {
  std::ignore = sync_by_name(folder, sync_descriptor);
}

bool rename_to_new(const std::filesystem::path& from, const std::filesystem::path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  // NFS and some others lack that flag.
  if (errno != EINVAL && errno != ENOSYS) return false;
  if (!link_status(to)) return std::rename(from.c_str(), to.c_str()) == 0;
  errno = EEXIST;
  return false;
}

void copy_permissions(const std::filesystem::path& from, const std::filesystem::path& to) {
  struct stat status{};
  if (stat(from.c_str(), &status) != 0) return;
  if (chown(to.c_str(), status.st_uid, status.st_gid) != 0)
    std::ignore = chown(to.c_str(), geteuid(), status.st_gid);
  chmod(to.c_str(), status.st_mode & ACCESSPERMS);
}

std::error_code why_not_creatable(const std::filesystem::path& file) {
  for (const std::filesystem::path& name : file) {
    if (name.native().size() > NAME_MAX) return make_error_code(std::errc::filename_too_long);
  }
  std::filesystem::path folder = folder_of(file);
  struct stat status{};
  while (stat(folder.c_str(), &status) != 0) {
    const std::error_code error(errno, std::generic_category());
    // A folder can't be made in the place of a link that leads nowhere.
    if (error.value() != ENOENT || link_status(folder) || folder == folder_of(folder)) return error;
    folder = folder_of(folder);
  }
  if (!S_ISDIR(status.st_mode)) return make_error_code(std::errc::not_a_directory);
  const int rights = W_OK | X_OK | (folder == folder_of(file) ? R_OK : 0);
  if (faccessat(AT_FDCWD, folder.c_str(), rights, AT_EACCESS) != 0)
    return {errno, std::generic_category()};
  if (holds_no_files(folder)) return make_error_code(std::errc::operation_not_permitted);
  return {};
}

}  // namespace mjpegd
