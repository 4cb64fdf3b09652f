#include "host/methods/boosted/one_against_all.hpp"

namespace relspace {
namespace {

FisherProblem problem_of(const ClassSpaces& spaces, const Examples& examples, int label,
                         const std::vector<Index>& training) {
  FisherProblem problem{.examples = training};
  for (const Index i : training) problem.positive.push_back(examples.labels[i] == label);
  for (Index s = 0; s < std::ssize(spaces.exemplars); ++s) {
    const Index exemplar = spaces.exemplars[s];
    if (examples.labels[exemplar] == label && std::ranges::binary_search(training, exemplar)) {
      problem.spaces.push_back(s);
    }
  }
  return problem;
}

}  // namespace

std::vector<Index> choose_exemplars(const Examples& examples, int label,
                                    const BoostedOptions& options) {
  std::vector<Index> members = first_indices(examples.size());
  std::erase_if(members, [&](Index i) { return examples.labels[i] != label; });
  Random(options.seed, label).shuffle(members);
  members.resize(std::min<Index>(std::ssize(members), options.spaces));
  std::ranges::sort(members);
  return members;
}

std::vector<std::vector<Committee>> boost_classes(const ClassSpaces& spaces,
                                                  const Examples& examples,
                                                  std::span<const Split> splits,
                                                  const BoostOptions& options, const Job& job) {
  const Timed timed(job, "boosting", On::backend);
  std::vector committees(splits.size(), std::vector<Committee>(spaces.class_count));
  std::vector<FisherProblem> problems;
  std::vector<Committee*> results;
  for (int c = 0; c < spaces.class_count; ++c) {
    for (size_t s = 0; s < splits.size(); ++s) {
      FisherProblem problem =
          problem_of(spaces, examples, spaces.first_label + c, splits[s].training);
      const bool has_negatives =
          std::count(problem.positive.begin(), problem.positive.end(), false) > 0;
      if (problem.spaces.empty() || !has_negatives) continue;
      problems.push_back(std::move(problem));
      results.push_back(&committees[s][c]);
    }
  }
  Stage stage(job, "Boosting", std::ssize(problems) * options.rounds);
  std::vector<Committee> boosted = boost(spaces.reduced.points(), examples.size(), problems,
                                         options, [&](Index rounds) { stage.advance(rounds); });
  for (size_t p = 0; p < problems.size(); ++p) {
    for (WeakLearner& learner : boosted[p]) learner.space = problems[p].spaces[learner.space];
    *results[p] = std::move(boosted[p]);
  }
  return committees;
}

std::vector<Index> chosen_spaces(const Committee& committee) {
  std::vector<Index> chosen;
  for (const WeakLearner& learner : committee) {
    if (std::ranges::count(chosen, learner.space) == 0) chosen.push_back(learner.space);
  }
  return chosen;
}

Matrix<float> committee_scores(const ClassSpaces& spaces, std::span<const Committee> committees,
                               std::span<const Index> listed, Votes votes) {
  const Backend& backend = *spaces.reduced.points().backend;
  std::vector<Voter> voters;
  std::vector<Index> offsets{0};
  std::vector<float> directions;
  for (const Committee& committee : committees) {
    for (const auto& [space, line, alpha] : committee) {
      voters.push_back({space, std::ssize(directions), 0, line.bias, alpha});
      directions.insert(directions.end(), line.direction.begin(), line.direction.end());
    }
    offsets.push_back(std::ssize(voters));
  }
  const DeviceMatrix<float> sums(backend, std::ssize(listed), std::ssize(committees));
  backend.run(SumVotes{.from = spaces.reduced.select(listed),
                       .voters = upload(backend, voters).data,
                       .offsets = upload(backend, offsets).data,
                       .directions = upload(backend, directions).data,
                       .vote = vote_of(votes),
                       .sums = sums});
  Matrix<float> scores = sums.download();
  for (Index c = 0; c < scores.columns; ++c) {
    for (Index i = 0; i < scores.rows && committees[c].empty(); ++i) scores(i, c) = -1;
  }
  return scores;
}

}  // namespace relspace
