#include "host/workflow/figures.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "base/text.hpp"
#include "host/learn/metrics.hpp"

namespace relspace {
namespace {

using Outcomes = std::span<const Outcome>;

std::vector<Outcomes> by_run(Outcomes rest) {
  std::vector<Outcomes> runs;
  while (!rest.empty()) {
    const auto end = std::ranges::upper_bound(rest, rest[0].run, {}, &Outcome::run);
    runs.emplace_back(rest.begin(), end);
    rest = {end, rest.end()};
  }
  return runs;
}

Matrix<Index> confusion_of(Outcomes outcomes, Index class_count) {
  Matrix<Index> confusion(class_count, class_count);
  for (const Outcome& outcome : outcomes) ++confusion(outcome.truth, outcome.label);
  return confusion;
}

// Each run has its own classifier, so curves are drawn within a run and their figures averaged.
void add_roc_figures(ClassFigures& figures, int label, std::span<const Outcomes> runs) {
  double accuracy = 0;
  double area = 0;
  int curves = 0;
  for (const Outcomes run : runs) {
    std::vector<float> positives;
    std::vector<float> negatives;
    for (const Outcome& outcome : run) {
      (outcome.truth == label ? positives : negatives).push_back(outcome.scores[label]);
    }
    const std::vector<RocPoint> curve = roc_curve(positives, negatives);
    if (curve.empty()) continue;
    accuracy += equal_error_accuracy(curve);
    area += roc_area(curve);
    ++curves;
  }
  if (curves == 0) return;
  figures.equal_error_accuracy = accuracy / curves;
  figures.roc_area = area / curves;
}

// The items that were tested, each once however many runs tested it.
class Tested {
 public:
  void add(const Outcome& outcome) {
    if (!seen_.emplace(outcome.group, outcome.name).second) return;
    labels_.push_back(outcome.truth);
    groups_.push_back(outcome.group);
  }
  std::pair<double, double> interval(double recall) const {
    return wilson_interval(recall, effective_trials(labels_, groups_));
  }

 private:
  std::set<std::pair<int, std::string_view>> seen_;
  std::vector<int> labels_;
  std::vector<int> groups_;
};

ClassFigures figures_of(int label, const Evaluation& evaluation, std::span<const Outcomes> runs) {
  ClassFigures figures;
  Index given = 0;
  Tested tested;
  for (const Outcome& outcome : evaluation.outcomes) {
    if (outcome.label == label) ++given;
    if (outcome.truth != label) continue;
    ++figures.count;
    tested.add(outcome);
  }
  if (figures.count == 0) return figures;
  const double right = evaluation.confusion(label, label);
  figures.recall = right / figures.count;
  std::tie(figures.recall_low, figures.recall_high) = tested.interval(*figures.recall);
  if (given > 0) figures.precision = right / given;
  add_roc_figures(figures, label, runs);
  return figures;
}

bool means_all_is_well(const std::string& name) {
  const std::set<std::string> words{"good", "healthy", "negative", "normal", "ok", "pass"};
  return words.contains(lower_case(name));
}

void add_threshold_curves(Evaluation& evaluation) {
  std::vector<float> right;
  std::vector<float> wrong;
  for (const Outcome& outcome : evaluation.outcomes) {
    (outcome.label == outcome.truth ? right : wrong)
        .push_back(outcome.probabilities[outcome.label]);
  }
  evaluation.coverage = coverage_curve(right, wrong);
  if (evaluation.classes.size() != 2) return;
  const int positive = evaluation.positive = means_all_is_well(evaluation.classes[1]) ? 0 : 1;
  std::vector<float> positives;
  std::vector<float> negatives;
  for (const Outcome& outcome : evaluation.outcomes) {
    (outcome.truth == positive ? positives : negatives).push_back(outcome.probabilities[positive]);
  }
  evaluation.errors = error_curve(positives, negatives);
}

}  // namespace

void add_figures(Evaluation& evaluation, bool calibrated) {
  const Index class_count = std::ssize(evaluation.classes);
  const std::vector<Outcomes> runs = by_run(evaluation.outcomes);
  evaluation.confusion = confusion_of(evaluation.outcomes, class_count);
  evaluation.accuracy = mean_recall(evaluation.confusion);
  Tested tested;
  for (const Outcome& outcome : evaluation.outcomes) tested.add(outcome);
  std::tie(evaluation.accuracy_low, evaluation.accuracy_high) =
      tested.interval(evaluation.accuracy);
  for (const Outcomes run : runs)
    evaluation.runs.push_back(mean_recall(confusion_of(run, class_count)));
  for (int label = 0; label < class_count; ++label) {
    evaluation.per_class.push_back(figures_of(label, evaluation, runs));
  }
  add_threshold_curves(evaluation);
  const auto novel = [](const Outcome& outcome) { return outcome.novelty > 1; };
  evaluation.novel_share =
      1.0 * std::ranges::count_if(evaluation.outcomes, novel) / evaluation.outcomes.size();
  if (!calibrated) return;
  std::vector<Claim> claims;
  claims.reserve(evaluation.outcomes.size());
  for (const Outcome& outcome : evaluation.outcomes) {
    claims.push_back({outcome.probabilities[outcome.label], outcome.label == outcome.truth});
  }
  evaluation.calibration_error = calibration_error(claims);
}

}  // namespace relspace
