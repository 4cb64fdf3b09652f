// Which arrays stay on disk, and how much of those may be in memory at a time.
#pragma once

#include <relspace/sets.hpp>

#include <filesystem>
#include <limits>

namespace relspace {

// A pass over a mapped file would leave all of it resident. While a trimmer lives, it hands back
// the memory of the mappings that it watches whenever that outgrows their limit. The arrays stay
// valid. Its job has it look whenever a Stage advances. For the time between, it has a thread from
// the first mapping on, so that no loop need think of it.
class Trimmer {
 public:
  Trimmer();
  Trimmer(const Trimmer&) = delete;
  Trimmer& operator=(const Trimmer&) = delete;
  ~Trimmer();

  // Each ignores arrays that are not mapped. Any thread may call them.
  void watch(const std::shared_ptr<const void>& owner);
  void watch(const FeatureSets& sets);
  // Trims now if that is due. It is cheap.
  void look();

 private:
  class Watcher;
  std::unique_ptr<Watcher> watcher_;
};

struct MemoryBudget {
  Index bytes = std::numeric_limits<Index>::max();  // A larger array stays on disk.
  std::filesystem::path folder;                     // As for File::scratch.
  std::shared_ptr<Trimmer> trimmer;                 // Watches what is mapped under this budget.

  // For each of `count` arrays that together count as one.
  MemoryBudget share(Index count) const { return {bytes / count, folder, trimmer}; }

  // For public calls that take no Execution: the tightest budget that any of these sets were mapped
  // under, which watches them. If all are in memory, it has no limit.
  static MemoryBudget inherited(std::span<const FeatureSets> parts);
  static MemoryBudget inherited(const FeatureSets& sets) { return inherited({&sets, 1}); }
};

// The first `size` bytes of an open file. On failure it is empty, and errno tells why.
Array<std::byte> map_file(int descriptor, Index size, const MemoryBudget& budget);

// For a pass that reads each block once, and is too fast for a trimmer: if the block is mapped, its
// memory is given back at once.
void hand_back(const Array<std::byte>& block);

// Whether an array with this owner comes from map_file.
bool is_mapped(const std::shared_ptr<const void>& owner);

}  // namespace relspace
