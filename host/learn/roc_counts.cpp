#include "host/learn/roc_counts.hpp"

#include <algorithm>
#include <bit>

namespace relspace {
namespace {

// The bits of positive floats are in the order of their values.
constexpr int dropped_bits = 13;
constexpr float least_score = 0x1p-12F;
constexpr float largest_score = 0x1p20F;

constexpr std::uint32_t bin_of(float score) {
  const auto bits = [](float value) { return std::bit_cast<std::uint32_t>(value) >> dropped_bits; };
  return bits(std::clamp(score, least_score, largest_score)) - bits(least_score);
}

}  // namespace

RocCounts::RocCounts() : counts_(bin_of(largest_score) + 1) {}

void RocCounts::add(const Matrix<float>& scores, const Matrix<std::uint8_t>& positive) {
  const auto cell = [](Index i, Index count, Index cells) {
    return (2 * i + 1) * cells / (2 * count);
  };
  std::vector<Index> columns(scores.columns);
  for (Index x = 0; x < scores.columns; ++x) columns[x] = cell(x, scores.columns, positive.columns);
  for (Index y = 0; y < scores.rows; ++y) {
    const auto truth = positive.row(cell(y, scores.rows, positive.rows));
    for (Index x = 0; x < scores.columns; ++x) ++counts_[bin_of(scores(y, x))][truth[columns[x]]];
  }
}

RocCounts& RocCounts::operator+=(const RocCounts& other) {
  for (size_t bin = 0; bin < counts_.size(); ++bin) {
    for (const int kind : {0, 1}) counts_[bin][kind] += other.counts_[bin][kind];
  }
  return *this;
}

std::optional<double> RocCounts::roc_area() const {
  double negatives_below = 0;
  double all_positives = 0;
  double ordered_pairs = 0;
  for (const auto [negatives, positives] : counts_) {
    ordered_pairs += positives * (negatives_below + 0.5 * negatives);
    negatives_below += negatives;
    all_positives += positives;
  }
  if (negatives_below == 0 || all_positives == 0) return std::nullopt;
  return ordered_pairs / (negatives_below * all_positives);
}

}  // namespace relspace
