#include "host/methods/boosted/one_against_all.hpp"

#include "base/random.hpp"

namespace relspace {

std::vector<Index> choose_exemplars(const Examples& examples, int label,
                                    const BoostedOptions& options) {
  std::vector<Index> members = first_indices(examples.size());
  std::erase_if(members, [&](Index i) { return examples.labels[i] != label; });
  Random(options.seed, label).shuffle(members);
  members.resize(std::min<Index>(std::ssize(members), options.spaces));
  std::ranges::sort(members);
  return members;
}

std::vector<WeakLearner> boost_class(const ClassSpaces& spaces, const Examples& examples,
                                     std::span<const Index> training, const BoostedOptions& options,
                                     Stage& stage) {
  std::vector<bool> positive;
  for (const Index i : training) positive.push_back(examples.labels[i] == spaces.label);
  if (std::count(positive.begin(), positive.end(), false) == 0) return {};

  std::vector<Index> used;
  std::vector<Matrix<float>> points;
  for (Index s = 0; s < std::ssize(spaces.exemplars); ++s) {
    if (!std::ranges::binary_search(training, spaces.exemplars[s])) continue;
    used.push_back(s);
    const Matrix<float>& all = spaces.reduced[s].projection.points;
    Matrix<float>& rows = points.emplace_back(std::ssize(training), all.columns);
    for (Index j = 0; j < rows.rows; ++j) std::ranges::copy(all.row(training[j]), &rows(j, 0));
  }
  if (used.empty()) return {};

  std::vector<WeakLearner> learners =
      boost(points, positive, options.boosting, [&] { stage.advance(0); });
  for (WeakLearner& learner : learners) learner.space = used[learner.space];
  return learners;
}

std::vector<Index> chosen_spaces(std::span<const WeakLearner> learners) {
  std::vector<Index> chosen;
  for (const WeakLearner& learner : learners) {
    if (std::ranges::count(chosen, learner.space) == 0) chosen.push_back(learner.space);
  }
  return chosen;
}

float score_example(const ClassSpaces& spaces, std::span<const WeakLearner> learners, Index example,
                    Votes votes) {
  if (learners.empty()) return -1;
  float score = 0;
  for (const auto& [space, discriminant, alpha] : learners) {
    const auto point = spaces.reduced[space].projection.points.row(example);
    score += alpha * vote(respond(discriminant, point), votes);
  }
  return score;
}

}  // namespace relspace
