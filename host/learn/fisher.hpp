// The discriminants of kernels/fisher.hpp, for one problem on the host.
#pragma once

#include "kernels/fisher.hpp"

namespace relspace {

std::vector<float> responses(const Discriminant& line, MatrixView<const float> points);

inline float respond(const Discriminant& line, std::span<const float> point) {
  return responses(line, {point.data(), 1, std::ssize(point)})[0];
}

class HostDiscriminants {
 public:
  // Each space is (examples, k), for one k > 0, with values of about unit size. Every weight starts
  // at 0.
  HostDiscriminants(std::span<const Matrix<float>> spaces, std::vector<bool> positive);
  ~HostDiscriminants();

  // Fits with the weights keep * (weights + added); each side must have some. The cost of the
  // moments grows with the examples that are added to, which in boosting are the few misjudged.
  void fit(std::span<const double> added, double keep, double ridge);

  const std::vector<double>& weights() const { return weights_; }

  // These three tell of the last fit.
  Discriminant discriminant(Index space) const;
  double error(Index space) const;  // The summed weight of the examples that it misjudges.
  bool misjudges(Index space, Index example) const;

 private:
  struct Bundle;

  std::vector<bool> positive_;
  std::vector<double> weights_;
  std::vector<Bundle> bundles_;
  bool backwards_ = false;
};

}  // namespace relspace
