#include "host/workflow/mistakes.hpp"

#include <algorithm>
#include <set>

namespace relspace {

std::vector<Index> worst_mistakes(std::span<const Outcome> outcomes) {
  constexpr size_t most = 24;
  std::vector<Index> wrong;
  for (Index i = 0; i < std::ssize(outcomes); ++i) {
    if (outcomes[i].label != outcomes[i].truth) wrong.push_back(i);
  }
  std::ranges::stable_sort(wrong, std::greater(),
                           [&](Index i) { return outcomes[i].probabilities[outcomes[i].label]; });
  std::set<std::string_view> seen;
  std::vector<Index> worst;
  for (const Index i : wrong) {
    if (worst.size() < most && seen.insert(outcomes[i].name).second) worst.push_back(i);
  }
  return worst;
}

}  // namespace relspace
