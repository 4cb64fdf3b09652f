#include "kernels/operations/spaces.hpp"

#include <numeric>

#include "kernels/reference/operations.hpp"

namespace relspace::reference {
namespace {

std::vector<float> coordinates_of(const Coordinates& from, Index space, Index target) {
  std::vector<float> all;
  for (const auto& [first, count] : from.segments.row(space)) {
    const float* start = from.table + from.targets[target] * from.row_stride + first;
    all.insert(all.end(), start, start + count);
  }
  return all;
}

struct NaiveSpaces {
  static void run(const ReadSpaces& op) {
    const Index targets = op.to.rows / op.from.segments.rows;
    for (Index i = 0; i < op.to.rows; ++i) {
      std::vector<float> row = coordinates_of(op.from, i / targets, i % targets);
      row.resize(op.to.columns);
      std::ranges::copy(row, op.to.row(i).begin());
    }
  }

  static void run(const MeasureColumns& op) {
    const Index n = op.rows.rows / op.means.rows;
    for (Index s = 0; s < op.means.rows; ++s) {
      for (Index k = 0; k < op.rows.columns; ++k) {
        std::vector<double> column(n);
        double largest = 0;
        for (Index i = 0; i < n; ++i) {
          column[i] = op.rows(s * n + i, k);
          if (!std::isinf(column[i])) largest = std::max(largest, column[i]);
        }
        std::ranges::replace(column, double{INFINITY}, largest);
        const double mean = std::accumulate(column.begin(), column.end(), 0.0) / n;
        op.largest(s, k) = largest;
        op.means(s, k) = mean;
        op.variances(s, k) = 0;
        for (const double value : column) op.variances(s, k) += std::pow(value - mean, 2) / n;
      }
    }
  }

  static void run(const WeighColumns& op) {
    for (Index s = 0; s < op.segments.rows; ++s) {
      std::vector<Index> channel_of;
      double channels = 0;
      for (Index c = 0; c < op.segments.columns; ++c) {
        channel_of.insert(channel_of.end(), op.segments(s, c).count, c);
        if (op.segments(s, c).count > 0) ++channels;
      }
      for (Index k = 0; k < op.means.columns; ++k) {
        double variance = 0;
        double mean = 0;
        for (Index j = 0; j < std::ssize(channel_of) && k < std::ssize(channel_of); ++j) {
          if (channel_of[j] == channel_of[k] || !op.balance) variance += op.variances(s, j);
          if (channel_of[j] == channel_of[k]) mean += op.means(s, j);
        }
        const double spread = std::sqrt(std::abs(variance));
        op.factors(s, k) = spread > WeighColumns::least_length ? 1 / spread : 0;
        op.remoteness(s, k) = mean > WeighColumns::least_length ? 1 / (mean * channels) : 0;
      }
    }
  }

  static void run(const CentreRows& op) {
    for (Index i = 0; i < op.rows.rows; ++i) {
      const Index s = i / op.responses.columns;
      double response = 0;
      for (Index k = 0; k < op.rows.columns; ++k) {
        float& value = op.rows(i, k);
        const double x = double{std::isinf(value) ? op.absent(s, k) : value} - op.means(s, k);
        response += x * op.directions(s, k);
        value = x * op.factors(s, k);
      }
      op.responses(s, i % op.responses.columns) = response;
    }
  }

  static double vote_of(const SumVotes& op, const Voter& voter, Index target) {
    double u = voter.bias;
    for (Index k = 0; double x : coordinates_of(op.from, voter.space, target)) {
      if (op.means)
        x = (std::isinf(x) ? op.absent[voter.origin + k] : x) - op.means[voter.origin + k];
      u += x * op.directions[voter.direction + k++];
    }
    if (op.vote == Vote::sign) return u > 0 ? 1 : -1;
    return op.vote == Vote::tanh ? std::tanh(u) : u;
  }

  static void run(const SumVotes& op) {
    for (Index t = 0; t < op.sums.rows; ++t) {
      for (Index j = 0; j < op.sums.columns; ++j) {
        double sum = 0;
        for (Index v = op.offsets[j]; v < op.offsets[j + 1]; ++v) {
          sum += op.voters[v].alpha * vote_of(op, op.voters[v], t);
        }
        op.sums(t, j) = sum;
      }
    }
  }
};

}  // namespace

OperationTable<> naive_spaces() { return operation_table<NaiveSpaces>(space_operations); }

}  // namespace relspace::reference
