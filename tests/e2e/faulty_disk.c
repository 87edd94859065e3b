// Preloaded into mjpegd, this makes the folder $FAULTY_DISK/disk misbehave while certain files
// exist beside it. faulty_disk.py drives it.

// The parameters in the system's headers have reserved names.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

typedef struct {
  char text[PATH_MAX];
} Path;

static Path beside(const char* name) {
  Path path;
  snprintf(path.text, sizeof path.text, "%s/%s", getenv("FAULTY_DISK"), name);
  return path;
}

static Path path_of(int descriptor) {
  char link[32];
  Path path = {{0}};
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  if (readlink(link, path.text, sizeof path.text - 1) < 0) path.text[0] = 0;
  return path;
}

static int on_disk(const char* path) { return strstr(path, beside("disk").text) == path; }

static int is_set(const char* fault) { return access(beside(fault).text, F_OK) == 0; }

static void note(const char* call, const char* path) {
  const int journal = open(beside("journal").text, O_WRONLY | O_CREAT | O_APPEND, 0666);
  dprintf(journal, "%s %s\n", call, strrchr(path, '/') + 1);
  close(journal);
}

static void wait_while(const char* fault) {
  if (is_set(fault)) note("waiting", beside(fault).text);
  while (is_set(fault)) usleep(10000);
}

/// Without its capabilities, even root is held to the permissions of files.
__attribute__((constructor)) static void drop_capabilities(void) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct none[2] = {{0}};
  syscall(SYS_capset, &header, none);
}

ssize_t write(int descriptor, const void* bytes, size_t count) {
  if (on_disk(path_of(descriptor).text)) wait_while("blocked-write");
  return syscall(SYS_write, descriptor, bytes, count);
}

static int sync_as(const char* call, long number, int descriptor) {
  const Path path = path_of(descriptor);
  if (!on_disk(path.text)) return (int)syscall(number, descriptor);
  wait_while("blocked-sync");
  note(call, path.text);
  if (!is_set("failing-sync")) return 0;
  errno = EIO;
  return -1;
}

int fsync(int descriptor) { return sync_as("sync", SYS_fsync, descriptor); }

int syncfs(int descriptor) { return sync_as("syncfs", SYS_syncfs, descriptor); }

int rename(const char* from, const char* to) {
  if (on_disk(from)) note("rename", from);
  return REAL(rename)(from, to);
}

int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
  if (on_disk(from)) note("rename", from);
  return REAL(renameat2)(from_folder, from, to_folder, to, flags);
}

/// The file `space` holds the disk's size and what is free of it, in bytes.
int statvfs(const char* path, struct statvfs* status) {
  const int result = REAL(statvfs)(path, status);
  FILE* space = result == 0 && on_disk(path) ? fopen(beside("space").text, "r") : NULL;
  if (space == NULL) return result;
  if (fscanf(space, "%lu %lu", &status->f_blocks, &status->f_bavail) == 2) status->f_frsize = 1;
  fclose(space);
  return result;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
