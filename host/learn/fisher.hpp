// Weighted Fisher linear discriminants of the same examples in many spaces at once (Ouyang et al.,
// "Boosting Relative Spaces", ACM Multimedia 2008, section 3.1).
//
// With weights d, each side t (positive or negative) of a space of k dimensions has
//   mu_t = sum d_j z_j / sum d_j,    S_t = sum d_j z_j z_j' / sum d_j - mu_t mu_t'.
// (The printed formulas have a stray 1/n and square the weights.) With S = S_+ + S_-,
//   w = c (S + ridge trace(S) / k I)^-1 (mu_+ - mu_-),    response(z) = w'z + b,
// where c and b put the response at +1 for mu_+ and at -1 for mu_-.
#pragma once

#include <relspace/arrays.hpp>

namespace relspace {

struct Discriminant {
  std::vector<float> direction;  // w
  float bias = 0;                // b

  float respond(std::span<const float> point) const;
  // To each row. It is faster, since several sums overlap.
  std::vector<float> responses(MatrixView<const float> points) const;
};

class FisherDiscriminants {
 public:
  // Each space is (examples, k), for one k > 0, with values of about unit size. Every weight starts
  // at 0.
  FisherDiscriminants(std::span<const Matrix<float>> spaces, std::vector<bool> positive);
  ~FisherDiscriminants();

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
