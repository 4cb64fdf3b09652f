#include "base/mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <map>
#include <mutex>

namespace relspace {
namespace {

using Clock = std::chrono::steady_clock;

struct Mapping {
  Index size = 0;
  MemoryBudget budget;
};

struct Mappings {
  std::mutex mutex;
  std::map<std::byte*, Mapping, std::less<>> by_start;
  std::atomic<bool> any = false;
  std::atomic<Clock::time_point> next_look;
  Index resident_after_trim = 0;
};

Mappings& mappings() {
  static auto* const all = new Mappings;  // Never destroyed: a static array may outlive it.
  return *all;
}

Index resident_file_bytes() {
  Index pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

}  // namespace

Array<std::byte> map_file(int descriptor, Index size, const MemoryBudget& budget) {
  void* mapped = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0);
  if (mapped == MAP_FAILED) return {};
  Mappings& all = mappings();
  const std::shared_ptr<std::byte> owner(static_cast<std::byte*>(mapped), [&all, size](auto start) {
    const std::scoped_lock lock(all.mutex);
    all.by_start.erase(start);
    all.any = !all.by_start.empty();
    munmap(start, size);
  });
  const std::scoped_lock lock(all.mutex);
  all.by_start[owner.get()] = {size, budget};
  all.any = true;
  return Array<std::byte>({owner.get(), static_cast<size_t>(size)}, owner);
}

MemoryBudget budget_of(const void* address) {
  Mappings& all = mappings();
  const auto* byte = static_cast<const std::byte*>(address);
  const std::scoped_lock lock(all.mutex);
  const auto after = all.by_start.upper_bound(byte);
  if (after == all.by_start.begin()) return {};
  const auto& [start, mapping] = *std::prev(after);
  return std::less<>()(byte, start + mapping.size) ? mapping.budget : MemoryBudget{};
}

void trim_mappings() {
  Mappings& all = mappings();
  if (!all.any || Clock::now() < all.next_look.load()) return;
  const std::scoped_lock lock(all.mutex);
  all.next_look = Clock::now() + std::chrono::milliseconds(1);
  Index allowed = MemoryBudget{}.bytes;
  for (const auto& [start, mapping] : all.by_start)
    allowed = std::min(allowed, mapping.budget.bytes);
  constexpr Index least_allowed = Index{16} << 20;
  if (resident_file_bytes() - all.resident_after_trim < std::max(allowed, least_allowed)) return;
  // The pages stay in the system's cache while it has space, so using them again is cheap.
  for (const auto& [start, mapping] : all.by_start) madvise(start, mapping.size, MADV_DONTNEED);
  all.resident_after_trim = resident_file_bytes();
}

}  // namespace relspace
