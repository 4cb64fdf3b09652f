// From sets of descriptors to their kernel: a pyramid match for each kind of contextual descriptor,
// and the mean of those. The paper takes their sum (eq. 4); the mean keeps the diagonal at 1.
// One more match, of the reduced descriptors themselves, may take a share: the context blurs them.
#pragma once

#include "host/methods/contextual/encoder.hpp"

namespace relspace::contextual {

// For each kind, (sets, nodes of its tree). Those that a table has spilled lie in the host's
// memory.
struct Histograms {
  std::vector<DeviceMatrix<const std::int32_t>> counts;

  Index size() const { return counts[0].rows; }
};

struct Matcher {
  Encoder encoder;
  Index stride = 1;
  double appearance = 0;           // As in Options.
  std::vector<PyramidTree> trees;  // One for each kind: the encoder's, then that of appearance.

  // From the listed sets. Empty ones are passed over, and at least one is not empty.
  static Matcher fit(const FeatureSets& sets, std::vector<Index> listed, const Options& options,
                     const Job& job);
  static Matcher load(const NamedArrays& arrays, Index dimension);
  void store(NamedArrays& arrays) const;

  Index histogram_bytes() const;  // Of one set.
  double share_of(Index kind) const;
  // As Encoder::encode, for the points that each kind matches.
  void encode(const FeatureSets& sets, std::span<const Index> listed, const Job& job,
              const std::function<void(const Batch&)>& use) const;
  Histograms histograms(const FeatureSets& sets, std::span<const Index> listed,
                        const Job& job) const;
  // (sets of a, sets of b). An empty set has 0 with every set, itself included.
  DeviceMatrix<float> kernel(const Histograms& a, const Histograms& b, const Job& job) const;
};

// The name under which a model stores one of the arrays that each tree has.
std::string tree_array(Index kind, const std::string& name);

}  // namespace relspace::contextual
