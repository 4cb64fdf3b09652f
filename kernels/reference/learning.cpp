#include "kernels/operations/learning.hpp"

#include <algorithm>

#include "kernels/reference/operations.hpp"

namespace relspace::reference {
namespace {

struct NaiveLearning {
  static void run(const FoldRows& op) {
    const Index n = op.from.rows / op.count;
    const Index s = op.to.rows / op.count;
    Matrix<double> sums(op.to.rows, op.to.columns);
    for (Index row = 0; row < op.from.rows; ++row) {
      for (Index j = 0; j < sums.columns; ++j) {
        sums(row / n * s + row % n % s, j) += double{op.factors[row % n]} * op.from(row, j);
      }
    }
    for (Index r = 0; r < sums.rows; ++r) std::ranges::copy(sums.row(r), &op.to(r, 0));
  }

  // Gram-Schmidt on the unit vectors, with the inner product x'G y.
  static void run(const GramSchmidt& op) {
    const Index s = op.grams.columns;
    for (Index first = 0; first < op.grams.rows; first += s) {
      const auto gram = op.grams.row_range(first, s);
      const auto w = op.factors.row_range(first, s);
      const auto inner = [&](Index i, Index j) {
        double sum = 0;
        for (Index a = 0; a < s; ++a) {
          for (Index b = 0; b < s; ++b) sum += w(i, a) * gram(a, b) * w(j, b);
        }
        return sum;
      };
      for (Index i = 0; i < s; ++i) {
        for (Index c = 0; c < s; ++c) w(i, c) = c == i ? 1 : 0;
        for (Index j = 0; j < i; ++j) {
          const double share = inner(i, j);
          for (Index c = 0; c < s; ++c) w(i, c) -= share * w(j, c);
        }
        const double left = inner(i, i);
        const bool spanned = !(left > GramSchmidt::least_share * gram(i, i));
        for (double& value : w.row(i)) value = spanned ? 0 : value / std::sqrt(left);
      }
    }
  }

  static void run(const DistinctRows& op) {
    const Index wanted = op.to.rows / op.groups;
    for (Index g = 0; g < op.groups; ++g) {
      std::vector<std::vector<float>> distinct;
      for (Index i = op.offsets[g]; i < op.offsets[g + 1]; ++i) {
        const std::vector row(op.from.row(op.order[i]).begin(), op.from.row(op.order[i]).end());
        if (std::ranges::count(distinct, row) == 0) distinct.push_back(row);
      }
      for (Index k = 0; k < wanted; ++k) {
        std::ranges::copy(distinct[k < std::ssize(distinct) ? k : 0], &op.to(g * wanted + k, 0));
      }
    }
  }
};

}  // namespace

OperationTable<> naive_learning() { return operation_table<NaiveLearning>(learning_operations); }

}  // namespace relspace::reference
