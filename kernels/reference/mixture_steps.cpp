#include "kernels/operations/mixtures.hpp"
#include "kernels/reference/operations.hpp"

namespace relspace::reference {
namespace {

struct NaiveMixtures {
  static void run(const WriteMixtureTerms& op) {
    const auto& [weights, means, variances] = op.mixture;
    for (Index k = 0; k < means.rows; ++k) {
      double constant = std::log(weights[k]);
      for (Index d = 0; d < means.columns; ++d) {
        const double mean = means(k, d);
        const double variance = variances(k, d);
        op.terms(d, k) = mean / variance;
        op.terms(means.columns + d, k) = -0.5 / variance;
        constant -= (std::log(variance) + mean * mean / variance) / 2;
      }
      op.terms(2 * means.columns, k) = constant;
    }
  }

  static void run(const UpdateMixture& op) {
    const auto& [weights, means, variances] = op.mixture;
    for (Index k = 0; k < means.rows; ++k) {
      const double count = op.moments.row(k).back() + 1;
      weights[k] = count / (op.point_count + means.rows);
      for (Index d = 0; d < means.columns; ++d) {
        const double shift = op.moments(k, d) / count;
        const double square = (op.moments(k, means.columns + d) + variances(k, d)) / count;
        means(k, d) += shift;
        variances(k, d) = std::max<double>(square - shift * shift, op.least_variances[d]);
      }
    }
  }

  static void run(const EncodeComponents& op) {
    const auto& [weights, means, variances] = op.mixture;
    for (Index row = 0; row < op.moments.rows; ++row) {
      const Index k = row % means.rows;
      std::vector<double> values(2 * means.columns);
      for (Index d = 0; d < means.columns; ++d) {
        const double variance = variances(k, d);
        values[d] = op.moments(row, d) / std::sqrt(variance * weights[k]);
        values[means.columns + d] =
            (op.moments(row, means.columns + d) / variance - op.moments.row(row).back()) /
            std::sqrt(2.0 * weights[k]);
      }
      double squares = 0;
      for (double& value : values) {
        value = (value < 0 ? -1 : 1) * std::sqrt(std::abs(value));
        squares += value * value;
      }
      for (Index d = 0; d < std::ssize(values); ++d) {
        op.encoded(row, d) = squares > 0 ? values[d] / std::pow(squares, 0.25) : 0;
      }
    }
  }
};

}  // namespace

OperationTable<> naive_mixtures() { return operation_table<NaiveMixtures>(mixture_operations); }

}  // namespace relspace::reference
