// Which views suit some features, and their coders. docs/anomaly.md has the measurements.
#pragma once

#include "host/methods/anomaly/view.hpp"

namespace relspace::anomaly {

// Views without banks or norms, fitted on the listed sets. The last is the one whose matches show
// best what belongs at a place.
std::vector<View> plan_views(const FeatureSets& pool, std::span<const Index> listed,
                             const Extraction& extraction, std::uint64_t seed, const Job& job);

}  // namespace relspace::anomaly
