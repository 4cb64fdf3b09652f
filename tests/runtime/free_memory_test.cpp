#include "host/runtime/free_memory.hpp"

#include "tests/support/files.hpp"

namespace relspace {
namespace {

TEST(FreeMemory, IsTheLeastOfTheMachineAndEveryCgroupAbove) {
  const ScratchFolder root;
  write_file(root / "proc/meminfo", "MemTotal: 9000000 kB\nMemAvailable: 4000000 kB\n");
  write_file(root / "proc/self/cgroup", "4:memory:/unseen\n3:cpu,cpuacct:/\n0::/job/step\n");
  write_file(root / "sys/fs/cgroup/job/step/memory.max", "max\n");
  EXPECT_EQ(free_memory(root.path()), 4'096'000'000);

  write_file(root / "sys/fs/cgroup/job/memory.max", "2000000000\n");
  write_file(root / "sys/fs/cgroup/job/memory.current", "900000000\n");
  write_file(root / "sys/fs/cgroup/job/memory.stat",
             "anon 600000000\ninactive_file 200000000\nactive_file 100000000\n");
  EXPECT_EQ(free_memory(root.path()), 1'400'000'000);

  write_file(root / "sys/fs/cgroup/memory/memory.limit_in_bytes", "1000000000\n");
  write_file(root / "sys/fs/cgroup/memory/memory.usage_in_bytes", "500000000\n");
  write_file(root / "sys/fs/cgroup/memory/memory.stat",
             "inactive_file 1\ntotal_inactive_file 50000000\n");
  EXPECT_EQ(free_memory(root.path()), 550'000'000);
}

}  // namespace
}  // namespace relspace
