// What lies where in an image, as a row for each cell of a grid.
//
// A layout's cells are so large that a moved or turned copy has much the same. The grain's are
// small: it takes two shots of one subject from one place to share it, however dark and noisy.
#pragma once

#include "host/data/items.hpp"

namespace relspace {

// A place in an image, in shares of its width and height.
struct Place {
  float x = 0.5F;
  float y = 0.5F;

  bool is_within(float border) const {
    return std::max(std::abs(x - 0.5F), std::abs(y - 0.5F)) < 0.5F - border;
  }
};

// Descriptors of one kind and about one scale, as uint8 or float32.
struct Sketch {
  Array<std::byte> descriptors;
  std::vector<Place> places;

  Index size() const { return std::ssize(places); }
};

// A moved or turned image loses what lies nearer to its border than this, or gains a fill there.
inline constexpr float sketch_margin = 1.0F / 6;

inline constexpr Index layout_side = 4;  // In cells.
inline constexpr Index grain_side = 8;
inline constexpr Index edge_map_side = 16;

// Brings the length to 1, unless it is 0.
void normalise(std::span<float> values);

// How each cell's descriptors depart from the mean of all cells, at unit length. That leaves out
// most of what an exposure changes. The cells go row by row.
Matrix<float> grid_cells(const Sketch& sketch, Element element, Index side, float margin);

// For rows without places, the cells are regions of the descriptors' space. `columns` tells where
// each value comes from, and is not yet applied to the result.
Matrix<float> hashed_cells(const Sketch& sketch, Element element, std::span<const Index> columns);

// The grain of geometric blur, whose keypoints are few and differ from shot to shot. So its samples
// are put back where they were taken. There is a sketch for each radius, which is given in shares
// of the width and height.
Matrix<float> edge_map(std::span<const Sketch> sketches, std::span<const Place> radii);

}  // namespace relspace
