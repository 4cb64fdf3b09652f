// From a Dataset as the user gives it to feature sets. All images are described here.
#pragma once

#include <relspace/dataset.hpp>

#include "host/runtime/job.hpp"

namespace relspace {

struct Described {
  // Feature sets, never images: each item of the input in order, followed by its augmented copies.
  Dataset data;
  // For each set of `data`:
  std::vector<std::filesystem::path> files;  // Its image; empty if it came as a feature set.
  std::vector<std::string> errors;           // Why it is empty, if it is.
  std::vector<bool> unreadable;              // Whether that is so because its file cannot be read.
  std::vector<double> scales;                // As in ExtractedImage; 0 if unknown.

  Described select(std::span<const Index> sets) const;
  bool is_copy(Index set) const { return !data.copies.empty() && data.copies[set] != 0; }
  std::vector<Index> originals() const;
};

// Refuses a Dataset whose arrays do not fit each other, or whose descriptors are not finite.
void check_dataset(const Dataset& data);

// Describes images as `extraction` says. Feature sets are checked and passed on.
Described describe(const Dataset& input, const Settings& extraction, const Job& job);
// The same for all or part of an input that has passed check_dataset.
Described describe_checked(const Dataset& input, const Settings& extraction, const Job& job);

// Files that cannot be read are an Error that lists them or, with skip_unreadable, are left out
// with a warning each. Items without features stay, as empty sets, with a warning each.
Described readable_items(const Described& all, const Job& job, bool may_be_none = false);

// What a Learner takes: the readable items less the empty ones, as uint8 or float32.
Described usable_items(const Described& all, const Job& job);

}  // namespace relspace
