// Where geometric blur samples the edges around a keypoint. A descriptor's order is ring, angle,
// edge channel; the angles are evenly spaced, from the x axis towards the y axis.
#pragma once

#include <array>

namespace relspace {

struct Ring {
  double share;  // Of the radius.
  int samples;
};

inline constexpr std::array<Ring, 6> rings{
    {{0, 1}, {0.08, 8}, {0.16, 8}, {0.32, 10}, {0.64, 12}, {1, 12}}};

}  // namespace relspace
