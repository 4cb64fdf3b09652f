#include "kernels/problems/problems.hpp"

#include "base/text.hpp"
#include "kernels/reference/backend.hpp"

namespace relspace {

std::vector<Problem> all_problems() {
  std::vector<Problem> all;
  const auto add = [&](const std::vector<Problem>& family) {
    all.insert(all.end(), family.begin(), family.end());
  };
  add(array_problems());
  add(row_problems());
  add(algebra_problems());
  add(learning_problems());
  add(point_problems());
  add(vector_problems());
  add(space_problems());
  add(summary_problems());
  add(image_problems());
  return all;
}

std::string disagreement(const Problem& problem, const Backend& backend, std::uint64_t seed,
                         Index scale) {
  const auto results_on = [&](const Backend& solver) {
    Trial trial{solver, Random(seed), scale};
    problem.solve(trial);
    return std::move(trial.results);
  };
  const auto found = results_on(backend);
  const auto right = results_on(*reference::make_backend());
  if (right.empty() ||
      !std::ranges::equal(found, right, {}, std::ranges::size, std::ranges::size)) {
    return text(problem.name, ": the results have the wrong sizes");
  }
  for (size_t r = 0; r < right.size(); ++r) {
    double largest = 0;
    for (const double value : right[r]) largest = std::max(largest, std::abs(value));
    for (size_t i = 0; i < right[r].size(); ++i) {
      if (std::abs(found[r][i] - right[r][i]) <= problem.tolerance * largest) continue;
      return text(problem.name, ": result ", r, " has ", found[r][i], " at ", i, ", not ",
                  right[r][i]);
    }
  }
  return {};
}

}  // namespace relspace
