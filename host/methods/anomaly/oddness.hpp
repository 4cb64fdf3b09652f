// From the distances that the views have found to a map and a score.
//
// In each view, a patch is as odd as its distance to the nearest good patch (Roth et al., 2022),
// standardised by what is usual at its place. The views' maps are joined by their root mean square,
// and an image is as odd as the mean of that map's highest cells. A view that counts alone can
// only raise the map and the score.
#pragma once

#include "host/methods/anomaly/view.hpp"

namespace relspace::anomaly {

// One image's maps, which have the same cells. Without positions, a cell is a patch.
class Oddness {
 public:
  // The views and the findings outlive it.
  Oddness(std::span<const View> views, const Findings& findings, bool placed);

  // A view's standardised distances.
  Matrix<float> map_of(size_t view, const Norms& norms) const;
  // Of such a map, or of one that joins views like this one.
  float score_of(size_t view, const Matrix<float>& map) const;

  struct Joined {
    Matrix<float> map;
    float score = 0;
  };
  // `map(view)` gives each view's own, which counts in units of that view's scale.
  Joined joined(const std::function<Matrix<float>(size_t view)>& map) const;

 private:
  std::span<const View> views_;
  const Findings& findings_;
  bool placed_;
  Index finest_ = 1;         // The most patches that any view has,
  Index finest_joined_ = 1;  // and any that does not count alone.
};

}  // namespace relspace::anomaly
