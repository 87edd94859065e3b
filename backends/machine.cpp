#include "backends/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "backends/registry.h"
#include "encoder/base/arithmetic.h"

namespace mjpegd {
namespace {

using Path = std::filesystem::path;

/// The folders of the process's control group and of all above it, any of which can hold the
/// tightest limit. They are those of version 2, and of version 1 for `controller`.
std::vector<Path> control_groups(const Path& root, const std::string& controller) {
  const Path mount = root / "sys/fs/cgroup";
  std::vector<Path> folders = {mount / controller};
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // A line is ID:CONTROLLERS:/PATH, and version 2 names no controllers.
    const std::size_t first = line.find(':') + 1;
    const std::size_t end = line.find(":/", first);
    if (end == std::string::npos) continue;
    bool applies = end == first;
    std::istringstream controllers(line.substr(first, end - first));
    for (std::string name; std::getline(controllers, name, ',');) applies |= name == controller;
    if (!applies) continue;
    for (Path group = line.substr(end + 2);; group = group.parent_path()) {
      folders.push_back((end == first ? mount : mount / controller) / group);
      if (!group.has_relative_path()) break;
    }
  }
  return folders;
}

/// Whole CPUs, rounded up. A missing file, "max" and -1 all mean that there is no quota.
int quota_cpus(std::istream& quota_in, std::istream& period_in) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(quota_in >> quota) || !(period_in >> period) || quota <= 0 || period <= 0)
    return kMaxThreads;
  return static_cast<int>(std::min<std::int64_t>(divide_up(quota, period), kMaxThreads));
}

}  // namespace

int usable_cpus(const Path& root) {
  cpu_set_t allowed;
  int cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                 ? CPU_COUNT(&allowed)
                 : static_cast<int>(std::thread::hardware_concurrency());
  for (const Path& group : control_groups(root, "cpu")) {
    std::ifstream both(group / "cpu.max");
    std::ifstream quota(group / "cpu.cfs_quota_us");
    std::ifstream period(group / "cpu.cfs_period_us");
    cpus = std::min({cpus, quota_cpus(both, both), quota_cpus(quota, period)});
  }
  return std::max(cpus, 1);
}

std::size_t usable_memory(const Path& root) {
  std::size_t bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const Path& group : control_groups(root, "memory")) {
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      if (std::size_t limit = 0; std::ifstream(group / name) >> limit)
        bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

}  // namespace mjpegd
