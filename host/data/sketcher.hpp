// The parts of each set by which similar images are found. Models store some, so they must not
// change.
#pragma once

#include "host/data/layouts.hpp"

namespace relspace {

class Sketcher {
 public:
  // They keep the search under a tenth of the fastest training.
  static constexpr Index most_probes = 32;

  // Whether the sets have positions, and enough rows for those to tell anything.
  static bool can_place(const FeatureSets& sets);

  // `items` outlive the sketcher. Unless they are `placed`, every row lies in the image's middle.
  Sketcher(const Items& items, bool placed);

  bool placed() const { return placed_; }
  // Whether these are the features of a method that trains so fast that the search would show.
  bool must_hurry() const { return widens_; }
  // 2 if the descriptors of an image's reflection are known, else 1.
  Index sides() const { return std::ssize(columns_); }
  // Sets that have these rows, which are those of sketches.
  FeatureSets sets_of(Array<std::byte> rows, std::vector<Index> offsets) const;
  Index row_bytes() const { return dimension_ * size_of(element_); }

  // With so many probes, twins have a ratio below this. probe_matches.hpp defines it.
  float twin_ratio(Index probes) const;

  Sketch whole(Index set) const;
  Index most_rows(Index set) const { return sets_.row_count(set); }
  // An even sample of the rows in the middle; none if they are too few.
  Sketch probes(Index set) const;
  // The probes, once for each side.
  Sketch on_each_side(const Sketch& probes) const;

  // Rows of unit length: the grain, which is zero unless the sets are placed, and then the layout
  // of each side. layouts.hpp describes both.
  Index layout_size() const;
  Matrix<float> layouts(Index set) const;

 private:
  using Channels = std::pair<std::int32_t, std::int32_t>;  // The first and the last.

  Sketch stored(Index set, const std::optional<Channels>& channels) const;
  Matrix<float> grain_of(Index set, const Sketch& sketch) const;

  const FeatureSets& sets_;
  bool placed_;
  Element element_;  // Of sketches, like `dimension_`.
  Index dimension_;
  float twin_ratio_;
  std::optional<Channels> channels_;
  bool widens_ = false;  // The grid's bins are too narrow to match after a move of half a step.
  std::vector<double> radii_;                // Of geometric blur.
  std::vector<std::vector<Index>> columns_;  // For each side, where each value comes from.
  std::vector<float> signs_;
};

}  // namespace relspace
