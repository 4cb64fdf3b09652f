// From values at scattered places to a grid of equal cells that cover the image.
#pragma once

#include <algorithm>
#include <cmath>

#include "base/frame.hpp"

namespace relspace::anomaly {

struct Patch {
  float x = 0;  // From 0 to 1 across the image.
  float y = 0;
  float value = 0;
};
using Patches = std::vector<Patch>;

struct Cells {
  Index rows = 1;
  Index columns = 1;

  // About `count` nearly square ones.
  static Cells covering(const Frame& frame, Index count);
};

// The value of the cell that the patch lies in.
inline float value_at(const Matrix<float>& map, const Patch& patch) {
  const auto cell = [](float place, Index count) {
    return std::min<Index>(place * count, count - 1);
  };
  return map(cell(patch.y, map.rows), cell(patch.x, map.columns));
}

// Calls add(cell, weight, value) for the cells around each patch, in reading order from 0.
// The weight is kernel(dx) kernel(dy), with distances in units of `spacing` cells up to `reach`.
template <class Kernel, class Add>
void spread(const Patches& patches, Cells cells, float spacing, float reach, Kernel kernel,
            Add add) {
  std::vector<float> down;
  std::vector<float> across;
  const auto weigh = [&](float place, Index count, std::vector<float>& weights) {
    const float centre = place * count - 0.5F;
    const Index first = std::max<Index>(std::ceil(centre - reach * spacing), 0);
    const Index last = std::min<Index>(std::floor(centre + reach * spacing), count - 1);
    weights.clear();
    for (Index i = first; i <= last; ++i) weights.push_back(kernel(std::abs(i - centre) / spacing));
    return first;
  };
  for (const Patch& patch : patches) {
    const Index top = weigh(patch.y, cells.rows, down);
    const Index left = weigh(patch.x, cells.columns, across);
    for (Index i = 0; i < std::ssize(down); ++i) {
      const Index first = (top + i) * cells.columns + left;
      for (Index j = 0; j < std::ssize(across); ++j)
        add(first + j, down[i] * across[j], patch.value);
    }
  }
}

// On a regular grid of patches this is bilinear interpolation, with the outermost values carried on
// to the border. With fewer cells than patches, it averages them. Cells far from any patch are 0.
Matrix<float> interpolated(const Patches& patches, Cells cells);

// Bilinear, between the centres of the map's cells.
Matrix<float> enlarged(const Matrix<float>& map, Cells pixels);

// The mean of the `count` largest values, or of all if there are fewer.
float mean_of_largest(std::vector<float> values, Index count);

}  // namespace relspace::anomaly
