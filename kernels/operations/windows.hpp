// Choosing the points of an image that lie around some places.
#pragma once

#include <cstdint>

#include "kernels/operations/operation.hpp"

namespace relspace {

// Window w of set s lists the set's points that lie nearest to centre w, in row w of `rows`, from
// column places[s] to before places[s + 1]. Points are ranked in rings, and a ring is taken whole
// or not at all, so that their order does not matter; the last one taken fills the places left.
// Only if the innermost ring is too large, its first points are taken.
struct ChooseWindows {
  static constexpr int ring_area = 32;  // A point's ring is its squared distance over this.
  static constexpr int rings = 4096;    // Positions are bytes.

  MatrixView<const std::uint8_t> positions;  // (points, 2), with a column stride of 1
  const Index* offsets = nullptr;            // Of the sets, none of which is empty.
  const Index* places = nullptr;
  Index set_count = 0;
  MatrixView<const std::uint8_t> centres;  // (windows, 2)
  MatrixView<Index> rows;
  MatrixView<std::int16_t> scratch;  // (windows, points)

  Index tasks() const { return centres.rows * set_count; }
  Index task_size() const { return 8 * positions.rows / set_count; }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index task, Team team) const {
    const Index window = task / set_count;
    const Index set = task % set_count;
    const Index first = offsets[set];
    const Index count = offsets[set + 1] - first;
    const Index room = places[set + 1] - places[set];
    std::int16_t* ring = &scratch(window, first);
    const int x = centres(window, 0);
    const int y = centres(window, 1);
    team.each(count, [=, own = positions.row_range(first, count)](Index i) {
      const int across = own(i, 0) - x;
      const int down = own(i, 1) - y;
      ring[i] = static_cast<std::int16_t>((across * across + down * down) / ring_area);
    });
    const auto inside = [&](std::int16_t end) {
      return team.sum(count, [=](Index i) { return ring[i] < end ? 1 : 0; });
    };
    int end =
        0;  // Becomes the largest below `rings` that leaves no more points than there is room for.
    for (int step = rings / 2; step > 0; step /= 2) end += inside(end + step) <= room ? step : 0;
    if (inside(end) == 0) ++end;
    team.sync();
    team.once([&, out = &rows(window, places[set])] {
      Index taken = 0;
      for (Index i = 0; i < count && taken < room; ++i) {
        out[taken] = first + i;
        taken += ring[i] < end ? 1 : 0;
      }
      for (; taken < room; ++taken) out[taken] = out[taken - 1];
    });
  }
};

inline constexpr OperationList<ChooseWindows> window_operations;

}  // namespace relspace
