// Labelled feature sets, with their classes and groups as numbers, ready to be split and fitted.
#pragma once

#include "host/data/duplicates.hpp"
#include "host/learn/calibration.hpp"
#include "host/methods/method.hpp"

namespace relspace {

// Before any image is described: every item has a label, and there are two classes or more.
void check_labels(const Dataset& data);

// Each distinct text's position among them all, sorted.
std::vector<int> numbered(const std::vector<std::string>& texts,
                          std::vector<std::string>& distinct);

// The scores that a fit held out, for the originals that have them.
struct HeldOut {
  std::vector<Index> sets;
  std::vector<int> labels;
  Matrix<float> scores;
};

struct Pool {
  Described items;  // Usable ones only.
  std::vector<std::string> classes;
  std::vector<int> labels;
  // One group holds the sets that are named so, duplicates, and a set's augmented copies.
  std::vector<int> groups;
  Fingerprints fingerprints;
  Duplicates duplicates;

  Pool(const Dataset& data, const Settings& extraction, const Job& job);

  const FeatureSets& sets() const { return items.data.features; }
  // These originals, in ascending order, with their copies.
  Examples examples(std::span<const Index> originals) const;
  HeldOut held_out(const Examples& examples, const Fit& fit) const;
};

}  // namespace relspace
