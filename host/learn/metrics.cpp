#include "host/learn/metrics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

namespace relspace {

std::vector<RocPoint> roc_curve(std::span<const float> positives,
                                std::span<const float> negatives) {
  if (positives.empty() || negatives.empty()) return {};
  std::map<float, std::array<double, 2>, std::greater<>> counts_at;
  for (const float score : negatives) ++counts_at[score][0];
  for (const float score : positives) ++counts_at[score][1];
  std::vector<RocPoint> curve(1);
  double negatives_above = 0;
  double positives_above = 0;
  for (const auto& [score, counts] : counts_at) {
    negatives_above += counts[0];
    positives_above += counts[1];
    curve.push_back({negatives_above / negatives.size(), positives_above / positives.size()});
  }
  return curve;
}

double roc_area(std::span<const RocPoint> curve) {
  double area = 0;
  for (size_t i = 1; i < curve.size(); ++i) {
    area += (curve[i].false_positive_rate - curve[i - 1].false_positive_rate) *
            (curve[i].true_positive_rate + curve[i - 1].true_positive_rate) / 2;
  }
  return area;
}

double equal_error_accuracy(std::span<const RocPoint> curve) {
  const auto sum = [](const RocPoint& p) { return p.false_positive_rate + p.true_positive_rate; };
  const auto after = std::ranges::lower_bound(curve, 1.0, {}, sum);
  const auto before = after - 1;
  return std::lerp(before->true_positive_rate, after->true_positive_rate,
                   (1 - sum(*before)) / (sum(*after) - sum(*before)));
}

std::pair<double, double> wilson_interval(double share, double count) {
  constexpr double z = 1.959963984540054;
  const double pull = z * z / count;
  const double centre = (share + pull / 2) / (1 + pull);
  const double reach = std::sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull);
  return {std::clamp(centre - reach, 0.0, share), std::clamp(centre + reach, share, 1.0)};
}

double effective_trials(std::span<const int> labels, std::span<const int> groups) {
  std::map<int, double> class_sizes;
  for (const int label : labels) ++class_sizes[label];
  std::map<int, double> weights;
  for (size_t i = 0; i < labels.size(); ++i) {
    weights[groups[i]] += 1 / (class_sizes[labels[i]] * class_sizes.size());
  }
  double squares = 0;
  for (const auto& [group, weight] : weights) squares += weight * weight;
  return labels.empty() ? 0 : 1 / squares;
}

double mean_recall(const Matrix<Index>& confusion) {
  double sum = 0;
  Index classes = 0;
  for (Index truth = 0; truth < confusion.rows; ++truth) {
    const double count = std::reduce(confusion.row(truth).begin(), confusion.row(truth).end());
    if (count == 0) continue;
    sum += confusion(truth, truth) / count;
    ++classes;
  }
  return sum / classes;
}

double calibration_error(std::span<const Claim> claims) {
  std::array<double, 15> surplus{};
  for (const auto [probability, right] : claims) {
    const size_t bin = std::min<size_t>(probability * surplus.size(), surplus.size() - 1);
    surplus[bin] += probability - (right ? 1 : 0);
  }
  double error = 0;
  for (const double gap : surplus) error += std::abs(gap);
  return error / claims.size();
}

}  // namespace relspace
