// How unlike all training examples a set is, whatever the method.
//
// A set is reduced to its summary (kernels/operations/summaries.hpp), which has three views: what
// its descriptors look like; how varied, even and light the image is; and how its parts differ. In
// each, its distance is the geometric mean of those to the three nearest examples, and is divided
// by the distance that nearly all examples keep when their own group is left out. The novelty is
// the largest ratio.
#pragma once

#include "host/methods/method.hpp"

namespace relspace {

class Novelty {
 public:
  // Nothing if the examples are all one group.
  static std::optional<Novelty> fit(const FeatureSets& pool, const Examples& examples,
                                    std::uint64_t seed, const Job& job);
  // Nothing if the arrays have none, as those of format 1.
  static std::optional<Novelty> load(const NamedArrays& arrays, Index dimension);
  void save(NamedArrays& arrays) const;

  // Queues the novelty of each set, none empty, as one column. It does not wait. The novelty and
  // the job outlive it.
  using Search = std::function<DeviceMatrix<float>(const DeviceSets&)>;
  Search on_backend(const Job& job) const;
  Index bytes_per_set() const { return 2 * std::ssize(centres_) * Index{sizeof(double)}; }

 private:
  static constexpr Index view_count = 3;
  class References;

  Index fold_count() const { return std::ssize(fold_offsets_) - 1; }

  // A summary is standardised as (summary - centres) * factors.
  std::vector<double> centres_;
  std::vector<double> factors_;
  // The examples' standardised summaries, fold after fold. A group lies within one fold.
  Matrix<float> references_;
  std::vector<Index> fold_offsets_;
  std::vector<double> thresholds_;  // For each view.
};

// For the listed sets, which lie on the host. Zeros if there is no `novelty`.
std::vector<float> novelties_of(const std::optional<Novelty>& novelty, const FeatureSets& sets,
                                std::span<const Index> listed, const Job& job);

// Counts those above 1, if there are any.
void warn_of_novelty(std::span<const float> novelties, const Job& job);

// What is left of a calibration's trust at this novelty: all of it up to 1, and then quickly less.
double familiarity(float novelty);

}  // namespace relspace
