// Host memory that keeps the blocks of one batch for the next. malloc would hand them back to the
// system, and clearing fresh pages took a twentieth of training's time.
#include <map>
#include <mutex>

#include "base/parallel.hpp"
#include "kernels/cpu/aligned.hpp"
#include "kernels/cpu/backend.hpp"

namespace relspace::cpu {
namespace {

constexpr Index smallest_kept = Index{128} << 10;   // malloc reuses smaller blocks by itself.
constexpr Index kept_per_thread = Index{12} << 20;  // The temporary arrays of a photo.

std::shared_ptr<void> fresh_block(Index bytes) {
  using Allocator = CacheLineAllocator<std::byte>;
  return {Allocator().allocate(bytes),
          [bytes](std::byte* block) { Allocator().deallocate(block, bytes); }};
}

struct FreeBlocks {
  std::mutex mutex;
  std::multimap<Index, std::shared_ptr<void>> by_size;
  Index bytes = 0;

  // A block of at most twice the size; else an empty one.
  auto take(Index size) {
    const std::scoped_lock lock(mutex);
    const auto found = by_size.lower_bound(size);
    if (found == by_size.end() || found->first > 2 * size) return decltype(by_size)::node_type();
    bytes -= found->first;
    return by_size.extract(found);
  }

  // The smallest blocks make way, since they are the quickest to get again.
  void keep(decltype(by_size)::node_type block) {
    const std::scoped_lock lock(mutex);
    bytes += block.key();
    by_size.insert(std::move(block));
    while (bytes > kept_per_thread * thread_count()) {
      bytes -= by_size.extract(by_size.begin()).key();
    }
  }
};

class ReusedMemory : public Memory {
  std::shared_ptr<void> allocate(Index bytes) const override {
    if (bytes < smallest_kept || bytes > kept_per_thread / 2) return fresh_block(bytes);
    auto block = free_->take(bytes);
    if (!block) {
      const Index size = bytes + bytes / 8;  // The next photo may have a few more points.
      decltype(FreeBlocks::by_size) fresh{{size, fresh_block(size)}};
      block = fresh.extract(fresh.begin());
    }
    void* address = block.mapped().get();
    return {address, [free = free_, block = std::move(block)](void* /*address*/) mutable {
              free->keep(std::move(block));
            }};
  }

  std::shared_ptr<FreeBlocks> free_ = std::make_shared<FreeBlocks>();
};

}  // namespace

std::unique_ptr<Memory> make_memory() { return std::make_unique<ReusedMemory>(); }

}  // namespace relspace::cpu
