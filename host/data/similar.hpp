// Finding the images of a class that show one subject: bursts, repeated exposures, and copies that
// were mirrored, moved or saved again. There are three signs of that:
//
// - Two images have low ratios to each other (probe_matches.hpp), with their shortlists as the
//   references.
// - Their grains (layouts.hpp) are far more alike than chance allows.
// - A long burst fills its shots' shortlists, so there the references are strangers from the rest
// of
//   the class. Against those, all parts of one model look like a burst too; but they are not one if
//   another class has their like.
#pragma once

#include "host/data/duplicates.hpp"
#include "host/data/known_subjects.hpp"

namespace relspace {

struct Similarity {
  Duplicates lists;
  KnownSubjects subjects;  // For a model of these items.
};

// The items are usable and have labels. Of those that are `identical`, the first stands for all.
Similarity similar_sets(const Items& items, const Duplicates& identical, const Job& job);

}  // namespace relspace
