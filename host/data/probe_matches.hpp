// How well a few descriptors of an image, its probes, are found in other images.
//
// A probe's usual distance u is the upper quartile of its distances to some images of reference. In
// one image it costs its distance, at most u; but u if the match is not shifted as the others are.
// The image's cost is the sum, and its ratio is that over the median of the references' costs.
//
// Different photos have few matches that are shifted alike, so all cost about the same. Aligned
// parts have many, but again all cost the same. Only twins have low ratios to each other.
#pragma once

#include "host/data/portraits.hpp"

namespace relspace {

// The rank of the upper quartile. So many twins can be among the references, and still stand out.
constexpr Index usual_rank(Index count) { return count * 3 / 4; }

// What an image's references come to.
struct Yardstick {
  std::array<float, Sketcher::most_probes> usual{};
  float cost = 0;
};

// One image's probes, in each of its candidates.
struct Matches {
  Index sides = 1;
  Matrix<float>
      distances;          // (candidates, sides * probes); infinite for a side that was not sought.
  Matrix<float> aligned;  // The same, but infinite where the shift is not that of the others.

  // With these candidates as the references. They are at most Sketcher::most_probes.
  Yardstick yardstick(Index first, Index count) const;
  float ratio(Index candidate, const Yardstick& yardstick) const;

 private:
  float cost(Index candidate, const Yardstick& yardstick) const;
};

enum class Side : std::uint8_t { plain, reflected, both };

struct ProbeQuery {
  Index portrait = 0;
  std::vector<Index> sets;  // The candidates, among those of the sketcher.
  std::vector<Side> sides;  // Which of the probes to look for in each. If it is empty, all.
};

// Calls use(q, matches) for query(q), for each q below `count`. Several threads call both.
void match_probes(const Portraits& portraits, Index count,
                  const std::function<ProbeQuery(Index)>& query, const Sketcher& sketcher,
                  const Job& job, const std::function<void(Index, const Matches&)>& use);

}  // namespace relspace
