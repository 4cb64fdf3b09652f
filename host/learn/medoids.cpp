#include "host/learn/medoids.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"

namespace relspace {

std::vector<Index> greedy_medoids(MatrixView<const float> distances, Index count,
                                  const std::function<void(Index, Index)>& passed) {
  const Index n = distances.rows;
  constexpr Index block_values = 1 << 20;
  std::vector<float> nearest(n, INFINITY);
  std::vector<double> totals(n);
  std::vector<Index> chosen;
  while (std::ssize(chosen) < std::min(count, n)) {
    parallel_blocks(n, block_values / n + 1, [&](Index first, Index rows) {
      for (Index i = first; i < first + rows; ++i) {
        double total = nearest[i] > 0 ? 0 : INFINITY;
        for (Index j = 0; j < n; ++j) total += std::min(nearest[j], distances(i, j));
        totals[i] = total;
      }
      if (passed) passed(first, rows);
    });
    const Index best = std::ranges::min_element(totals) - totals.begin();
    if (std::isinf(totals[best])) break;
    chosen.push_back(best);
    for (Index j = 0; j < n; ++j) nearest[j] = std::min(nearest[j], distances(best, j));
  }
  return chosen;
}

}  // namespace relspace
