// For each image, the few others that are worth comparing with it closely.
#pragma once

#include <cmath>

#include "host/runtime/job.hpp"

namespace relspace {

// A vector for each side of some images.
struct Vectors {
  MatrixView<const std::int8_t> table;  // An image's vectors lie side by side.
  Index sides = 1;
  std::span<const Index> members;  // Rows of the table.
};

struct Neighbour {
  float cosine = 0;        // With the better side, once what all have in common is taken out.
  bool reflected = false;  // Whether that is the second.
  Index member = 0;
};

struct Shortlist {
  std::vector<Neighbour> neighbours;  // The likest first.
  // Cosines above this are too high for chance. It is infinite unless the rest are about as unlike
  // as unrelated vectors are.
  float bar = INFINITY;
};

// For each member, `count` others. In a very large class the search is approximate, so that its
// cost stays linear.
std::vector<Shortlist> shortlists(const Vectors& all, Index count, const Job& job);

// For each query, `count` of those others that allows(query, other) lets in.
std::vector<Shortlist> shortlists(const Vectors& queries, const Vectors& others, Index count,
                                  const Job& job,
                                  const std::function<bool(Index, Index)>& allows = {});

}  // namespace relspace
