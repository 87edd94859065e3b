#include "backends/machine.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace mjpegd {
namespace {

class MadeUpMachine : public testing::Test {
 protected:
  void TearDown() override {
    std::error_code ignored;
    std::filesystem::remove_all(root, ignored);
  }

  void write(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text << '\n';
  }

  const std::filesystem::path root = testing::TempDir() + "machine-" + std::to_string(getpid());
};

TEST_F(MadeUpMachine, WithoutALimitHasAllItsMemory) {
  write("proc/self/cgroup", "0::/a");
  write("sys/fs/cgroup/a/memory.max", "max");
  EXPECT_EQ(usable_memory(root), sysconf(_SC_PHYS_PAGES) * 1UL * sysconf(_SC_PAGESIZE));
}

TEST_F(MadeUpMachine, TakesTheTightestLimitAboveItsGroup) {
  write("proc/self/cgroup", "0::/a/b");
  write("sys/fs/cgroup/a/b/memory.max", "3000000");
  write("sys/fs/cgroup/a/memory.max", "2000000");
  write("sys/fs/cgroup/a/cpu.max", "50000 100000");
  write("sys/fs/cgroup/other/memory.max", "1000000");
  EXPECT_EQ(usable_memory(root), 2000000U);
  EXPECT_EQ(usable_cpus(root), 1);
}

TEST_F(MadeUpMachine, ReadsTheFirstVersionOfControlGroups) {
  write("proc/self/cgroup", "5:cpu,cpuacct:/a\n4:memory:/b");
  write("sys/fs/cgroup/memory/a/memory.limit_in_bytes", "1000000");
  write("sys/fs/cgroup/memory/b/memory.limit_in_bytes", "4000000");
  EXPECT_EQ(usable_memory(root), 4000000U);
}

}  // namespace
}  // namespace mjpegd
