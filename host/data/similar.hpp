// Finding the images of a class that show one subject: bursts, repeated exposures, and copies that
// were mirrored, moved or saved again.
//
// A few descriptors of an image, its probes, are matched in each image of its shortlist. A probe's
// usual distance u is the upper quartile of its distances to those. In one image it costs its
// distance, at most u; but u if the match is not shifted as the others are. The image's cost is the
// sum, and its ratio is that over the median of the shortlist's costs.
//
// Different photos have few matches that are shifted alike, so all cost about the same. Aligned
// parts have many, but again all cost the same. Only twins have low ratios to each other.
#pragma once

#include "host/data/duplicates.hpp"

namespace relspace {

// The items are usable and have labels. Of those that are `identical`, the first stands for all.
// Sets without positions are never similar.
Duplicates similar_sets(const Items& items, const Duplicates& identical, const Job& job);

}  // namespace relspace
