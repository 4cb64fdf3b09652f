#include "base/frame.hpp"

#include <algorithm>

namespace relspace {

Frame frame_of(const FeatureSets& sets, Index set) {
  if (sets.row_count(set) == 0 || sets.positions.empty()) return {};
  if (!sets.sizes.empty()) return {0, 0, sets.sizes[2 * set], sets.sizes[2 * set + 1]};
  const auto start_and_side = [&](Index axis) {
    float least = sets.positions[2 * sets.offsets[set] + axis];
    float most = least;
    for (Index row = sets.offsets[set]; row < sets.offsets[set + 1]; ++row) {
      least = std::min(least, sets.positions[2 * row + axis]);
      most = std::max(most, sets.positions[2 * row + axis]);
    }
    return most > least ? std::pair(least, most - least) : std::pair(least - 0.5F, 1.0F);
  };
  const auto [left, width] = start_and_side(0);
  const auto [top, height] = start_and_side(1);
  return {left, top, width, height};
}

}  // namespace relspace
