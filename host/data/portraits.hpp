// What is kept of each image to find those that are similar to it: its probes, grain and layouts.
#pragma once

#include "host/data/shortlist.hpp"
#include "host/data/sketcher.hpp"

namespace relspace {

struct Portraits {
  std::vector<Index> sets;  // Whose they are.
  FeatureSets probes;       // Their positions are places.
  // As Sketcher::layouts, each row scaled to bytes. Those of a model have only one side.
  Array<std::int8_t> vectors;
  Index sides = 1;
  Index width = 0;

  // Of those listed sets that have probes.
  static Portraits of(std::span<const Index> listed, const Sketcher& sketcher, const Job& job);
  // These, with one side.
  Portraits select(std::span<const Index> some, const MemoryBudget& budget) const;

  Index size() const { return std::ssize(sets); }
  Sketch probes_of(Index portrait) const;
  Vectors grains(std::span<const Index> some) const { return rows(some, 0, 1); }
  Vectors layouts(std::span<const Index> some) const { return rows(some, 1, sides); }

 private:
  Vectors rows(std::span<const Index> some, Index first, Index count) const;
};

}  // namespace relspace
