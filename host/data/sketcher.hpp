// The parts of each set by which similar images are found.
#pragma once

#include "host/data/items.hpp"

namespace relspace {

// A place in an image, in shares of its width and height.
struct Place {
  float x = 0;
  float y = 0;
};

// Descriptors of one kind and about one scale.
struct Sketch {
  Array<std::byte> descriptors;
  std::vector<Place> places;

  Index size() const { return std::ssize(places); }
};

// Brings the length to 1, unless it is 0.
void normalise(std::span<float> values);

// Probes and layouts keep to the middle two thirds of each side. A moved or turned image loses what
// lies nearer to its border, or gains a fill there.
class Sketcher {
 public:
  static constexpr Index most_probes =
      32;  // They keep the search under a tenth of the fastest training.
  static constexpr Index layout_size = 1024;  // Folding to it changes a cosine by about 0.03.

  // `items` have positions, and outlive the sketcher.
  explicit Sketcher(const Items& items);

  // 2 if the descriptors of an image's reflection are known, else 1.
  Index sides() const { return std::ssize(columns_); }

  // With these descriptors, twins have a mean ratio below this. similar.hpp defines it.
  float twin_ratio() const { return twin_ratio_; }

  Sketch whole(Index set) const;
  Index inner_count(Index set) const;  // How many of its rows lie in the middle.
  // An even sample of those, once for each side.
  Sketch probes(Index set) const;
  // What lies where, as a row of unit length for each side.
  void write_layouts(Index set, MatrixView<float> layouts) const;

 private:
  Sketch stored(Index set) const;

  const FeatureSets& sets_;
  float twin_ratio_;
  std::optional<std::pair<std::int32_t, std::int32_t>> channels_;  // The first and the last.
  bool widens_ = false;  // The grid's bins are too narrow to match after a move of half a step.
  std::vector<std::vector<Index>> columns_;  // For each side, where each value comes from.
  std::vector<Index> folds_;                 // For each cell and column, its place in a layout.
  std::vector<float> signs_;
};

}  // namespace relspace
