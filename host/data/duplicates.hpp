// Finding the sets that are identical. Augmented copies are ignored.
#pragma once

#include "base/disjoint_sets.hpp"
#include "host/data/items.hpp"

namespace relspace {

// A hash of each set's descriptors and positions. Models store them, so they must not change.
using Fingerprints = std::vector<std::uint64_t>;
Fingerprints fingerprints_of(const FeatureSets& sets);

// Each entry lists two sets or more, in ascending order.
using Duplicates = std::vector<std::vector<Index>>;

Duplicates listed(DisjointSets groups, Index count);

Duplicates identical_sets(const Items& items, const Fingerprints& fingerprints);

}  // namespace relspace
