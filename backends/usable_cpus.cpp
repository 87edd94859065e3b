#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "backends/registry.h"
#include "encoder/arithmetic.h"

namespace mjpegd {
namespace {

/// Whole CPUs, rounded up. A missing file, "max" and -1 all mean that there is no quota.
int quota_cpus(std::istream& quota_in, std::istream& period_in) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(quota_in >> quota) || !(period_in >> period) || quota <= 0 || period <= 0)
    return kMaxThreads;
  return static_cast<int>(std::min<std::int64_t>(divide_up(quota, period), kMaxThreads));
}

int control_group_cpus() {
  std::ifstream v1_quota("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
  std::ifstream v1_period("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  int cpus = quota_cpus(v1_quota, v1_period);

  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    // Any group on the way up can hold the tightest quota.
    for (std::filesystem::path group = line.substr(4);; group = group.parent_path()) {
      std::ifstream limit("/sys/fs/cgroup" / group / "cpu.max");
      cpus = std::min(cpus, quota_cpus(limit, limit));
      if (!group.has_relative_path()) break;
    }
  }
  return cpus;
}

}  // namespace

int usable_cpus() {
  cpu_set_t allowed;
  const int cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                       ? CPU_COUNT(&allowed)
                       : static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(cpus, 1, control_group_cpus());
}

}  // namespace mjpegd
