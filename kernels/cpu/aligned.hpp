// Memory and sizes in whole vectors.
#pragma once

#include <relspace/arrays.hpp>

#include <new>

#include "base/huge_pages.hpp"

namespace relspace::cpu {

constexpr Index divide_up(Index count, Index step) { return (count + step - 1) / step; }
constexpr Index round_up(Index count, Index step) { return divide_up(count, step) * step; }

template <class T>
struct CacheLineAllocator {
  using value_type = T;
  static constexpr std::align_val_t alignment{64};

  // glibc before 2.38 seldom fits an aligned block into the hole that an equal one has left, so
  // that packing tile after tile held six of them. Large blocks are therefore aligned here.
  static constexpr size_t least_large_bytes = size_t{128} << 10;

  T* allocate(size_t count) {
    const size_t bytes = count * sizeof(T);
    if (bytes < least_large_bytes) return static_cast<T*>(operator new(bytes, alignment));
    constexpr auto line = static_cast<size_t>(alignment);
    if (bytes > PTRDIFF_MAX - line) throw std::bad_alloc();
    auto* block = static_cast<std::uint8_t*>(operator new(bytes + line));
    const size_t skipped = line - reinterpret_cast<std::uintptr_t>(block) % line;
    block[skipped - 1] = static_cast<std::uint8_t>(skipped);
    return static_cast<T*>(on_huge_pages(block + skipped, bytes));
  }
  void deallocate(T* values, size_t count) {
    if (count * sizeof(T) < least_large_bytes) return operator delete(values, alignment);
    auto* start = reinterpret_cast<std::uint8_t*>(values);
    operator delete(start - start[-1]);
  }
  bool operator==(const CacheLineAllocator&) const = default;
};

template <class T>
using AlignedVector = std::vector<T, CacheLineAllocator<T>>;

// Working space, which only ever grows. What it held is lost when it does.
template <class T, class Allocator>
T* at_least(std::vector<T, Allocator>& space, Index count) {
  if (std::ssize(space) < count) space = std::vector<T, Allocator>(count + count / 4);
  return space.data();
}

struct Span {
  Index first = 0;
  Index count = 0;

  Index end() const { return first + count; }
};

}  // namespace relspace::cpu
