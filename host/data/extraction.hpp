// From a Dataset as the user gives it to a table of feature sets.
#pragma once

#include "host/data/items.hpp"

namespace relspace {

// Refuses a Dataset whose arrays do not fit each other, or whose descriptors are not finite.
// The job then watches it.
void check_dataset(const Dataset& data, const Job& job);

// Extracts features from images as `extraction` says. Feature sets are checked and passed on.
Items extract_items(const Dataset& input, const Extraction& extraction, const Job& job);
// The same for all or part of an input that has passed check_dataset.
Items extract_checked(const Dataset& input, const Extraction& extraction, const Job& job);

}  // namespace relspace
