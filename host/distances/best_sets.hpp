// Each query's K best sets, kept while tiles of the table go by.
#pragma once

#include <relspace/distances.hpp>

#include <algorithm>
#include <cmath>

namespace relspace {

class BestSets {
 public:
  BestSets(Index queries, Index k, bool larger_is_better)
      : k_(k), sign_(larger_is_better ? -1 : 1), heaps_(queries) {}

  void offer(Index first_query, Index first_set, MatrixView<const float> tile) {
    for (Index i = 0; i < tile.rows; ++i) {
      std::vector<Entry>& heap = heaps_[first_query + i];
      for (Index j = 0; j < tile.columns; ++j) {
        const Entry entry(sign_ * tile(i, j), first_set + j);
        if (entry.first == INFINITY) continue;  // An empty set is nobody's neighbour.
        if (std::ssize(heap) == k_) {
          if (!(entry < heap.front())) continue;
          std::ranges::pop_heap(heap);
          heap.pop_back();
        }
        heap.push_back(entry);
        std::ranges::push_heap(heap);
      }
    }
  }

  void write(const DistanceViews& out) && {
    for (Index i = 0; i < std::ssize(heaps_); ++i) {
      std::ranges::sort_heap(heaps_[i]);
      for (Index j = 0; j < k_; ++j) {
        const Entry entry = j < std::ssize(heaps_[i]) ? heaps_[i][j] : Entry(INFINITY, -1);
        out.values(i, j) = sign_ * entry.first;
        if (out.indices.data != nullptr) out.indices(i, j) = entry.second;
      }
    }
  }

 private:
  using Entry = std::pair<float, std::int32_t>;  // The least is best; a heap has the worst on top.

  Index k_;
  float sign_;
  std::vector<std::vector<Entry>> heaps_;
};

}  // namespace relspace
