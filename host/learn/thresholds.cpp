#include <relspace/thresholds.hpp>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"

namespace relspace {
namespace {

class SortedScores {
 public:
  explicit SortedScores(std::span<const float> scores) : scores_(scores.begin(), scores.end()) {
    require(std::ranges::all_of(scores, [](float score) { return std::isfinite(score); }),
            "a score is NaN or infinite");
    std::ranges::sort(scores_);
  }
  double count_from(double threshold) const {
    return scores_.end() - std::lower_bound(scores_.begin(), scores_.end(), threshold);
  }

 private:
  std::vector<float> scores_;
};

// A number strictly between two floats, so that it does not matter which side a tie is given to.
double shortest_between(double low, double high) {
  constexpr int most_decimals = 15;
  const double middle = (low + high) / 2;
  double scale = 1;
  for (int decimals = 0; decimals <= most_decimals; ++decimals, scale *= 10) {
    const double rounded = std::round(middle * scale) / scale;
    if (low < rounded && rounded < high) return rounded;
  }
  return middle;
}

}  // namespace

std::vector<ErrorRates> error_curve(std::span<const float> positives,
                                    std::span<const float> negatives) {
  if (positives.empty() || negatives.empty()) return {};
  const SortedScores hits(positives);
  const SortedScores false_alarms(negatives);
  std::set<float> scores(positives.begin(), positives.end());
  scores.insert(negatives.begin(), negatives.end());

  std::vector<ErrorRates> curve{{std::floor(*scores.begin()), 0, 1}};
  for (auto below = scores.begin(), above = std::next(below); above != scores.end();
       below = above++) {
    const double threshold = shortest_between(*below, *above);
    curve.push_back({threshold, (positives.size() - hits.count_from(threshold)) / positives.size(),
                     false_alarms.count_from(threshold) / negatives.size()});
  }
  curve.push_back({std::floor(double{*scores.rbegin()}) + 1, 1, 0});
  return curve;
}

std::vector<ErrorRates> operating_points(std::span<const ErrorRates> curve) {
  constexpr size_t most_rows = 12;
  std::vector<ErrorRates> unbeaten;
  for (size_t i = 0; i < curve.size(); ++i) {
    if ((i == 0 || curve[i].false_alarm_rate < curve[i - 1].false_alarm_rate) &&
        (i + 1 == curve.size() || curve[i].miss_rate < curve[i + 1].miss_rate)) {
      unbeaten.push_back(curve[i]);
    }
  }
  if (unbeaten.size() <= most_rows) return unbeaten;

  std::set<const ErrorRates*> chosen;
  // The least of one rate where the other is within a limit.
  const auto choose = [&](auto limited, double limit, auto other) {
    chosen.insert(&*std::ranges::min_element(unbeaten, {}, [&](const ErrorRates& at) {
      return std::pair(at.*limited > limit, at.*other);
    }));
  };
  for (const double limit : {0.0, 0.01, 0.02, 0.05, 0.1, 0.2}) {
    choose(&ErrorRates::miss_rate, limit, &ErrorRates::false_alarm_rate);
    choose(&ErrorRates::false_alarm_rate, limit, &ErrorRates::miss_rate);
  }
  chosen.insert(&*std::ranges::min_element(
      unbeaten, {}, [](const ErrorRates& at) { return at.miss_rate + at.false_alarm_rate; }));
  std::vector<ErrorRates> points(chosen.size());
  std::ranges::transform(chosen, points.begin(), [](const ErrorRates* at) { return *at; });
  return points;
}

std::vector<Coverage> coverage_curve(std::span<const float> right, std::span<const float> wrong) {
  std::vector<double> thresholds(100);
  for (size_t i = 0; i < thresholds.size(); ++i) thresholds[i] = i / 100.0;
  thresholds.insert(thresholds.end(), {0.995, 0.999});
  const SortedScores right_scores(right);
  const SortedScores wrong_scores(wrong);
  std::vector<Coverage> curve;
  for (const double threshold : thresholds) {
    const double kept_right = right_scores.count_from(threshold);
    const double kept = kept_right + wrong_scores.count_from(threshold);
    if (kept == 0) break;
    curve.push_back({threshold, kept / (right.size() + wrong.size()), kept_right / kept});
  }
  return curve;
}

std::vector<Coverage> operating_points(std::span<const Coverage> curve) {
  const std::set<double> round{0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99};
  std::vector<Coverage> points;
  for (const Coverage& at : curve) {
    if (round.contains(at.threshold) && (points.empty() || at.coverage < points.back().coverage)) {
      points.push_back(at);
    }
  }
  return points;
}

}  // namespace relspace
