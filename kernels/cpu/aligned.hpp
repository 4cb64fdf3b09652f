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

  T* allocate(size_t count) {
    const size_t bytes = count * sizeof(T);
    return static_cast<T*>(on_huge_pages(operator new(bytes, alignment), bytes));
  }
  void deallocate(T* values, size_t /*count*/) { operator delete(values, alignment); }
  bool operator==(const CacheLineAllocator&) const = default;
};

template <class T>
using AlignedVector = std::vector<T, CacheLineAllocator<T>>;

}  // namespace relspace::cpu
