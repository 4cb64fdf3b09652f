// Finding the sets that show one picture. Augmented copies are ignored.
#pragma once

#include "host/data/items.hpp"

namespace relspace {

// A hash of each set's descriptors and positions. Models store them, so they must not change.
using Fingerprints = std::vector<std::uint64_t>;
Fingerprints fingerprints_of(const FeatureSets& sets);

// Each entry lists two sets or more, in ascending order.
using Duplicates = std::vector<std::vector<Index>>;

Duplicates identical_sets(const Items& items);

// The identical sets and, for features made from images, those of one class that differ no more
// than a picture does from itself after it is resized or saved again. The items are usable.
Duplicates duplicate_sets(const Items& items, const Fingerprints& fingerprints,
                          std::span<const int> labels, const Job& job);

}  // namespace relspace
