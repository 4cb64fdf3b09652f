// Where descriptors lie within their image.
#pragma once

#include <relspace/sets.hpp>

namespace relspace {

// An image's extent, in the pixels of its positions.
struct Frame {
  float left = 0;
  float top = 0;
  float width = 1;
  float height = 1;
};

// From the set's size if it is known, else the box around its positions. Its sides are above 0.
Frame frame_of(const FeatureSets& sets, Index set);

}  // namespace relspace
