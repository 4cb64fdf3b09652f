// Position is part of a point, so an anchor's nearest point nearly always lies near it in the
// image. The anchors are therefore put in groups by position, and each group is matched with the
// points in a window around it alone.
#pragma once

#include "base/named_arrays.hpp"
#include "kernels/device_sets.hpp"

namespace relspace::joint {

// Points and anchors are bytes, of which two in a row hold x and y.
struct Windows {
  Matrix<std::uint8_t> centres;  // (windows, 2); none if every anchor meets every point
  std::vector<Index> offsets;    // Of each window's anchors.
  float share = 1;               // Of a set's points, that a window holds.

  // Also gives the order in which the anchors must then lie. `positions` is (anchors, 2), and
  // `share` is for 32 groups. With too few anchors to gain by, there are no windows.
  static std::pair<Windows, std::vector<Index>> around(MatrixView<const std::uint8_t> positions,
                                                       float share);
  static Windows load(const NamedArrays& arrays, const std::string& prefix, Index anchors);
  void save(const std::string& prefix, NamedArrays& arrays) const;

  // The rows of each window of each set: (windows, places.back()). `centres` are those above, on
  // the back end, and `x` is the points' column.
  struct Choice {
    DeviceMatrix<Index> rows;
    std::vector<Index> places{0};
  };
  Choice choose(const FeatureSets& points, Index x,
                const DeviceMatrix<const std::uint8_t>& placed_centres) const;
};

}  // namespace relspace::joint
