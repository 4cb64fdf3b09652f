// For each image of a class, the few others that are worth comparing with it closely.
#pragma once

#include "host/data/sketcher.hpp"

namespace relspace {

// For each of `members`, the `count` others whose layouts are most like its own or its
// reflection's. In a very large class the search is approximate, so that its cost stays linear.
std::vector<std::vector<Index>> shortlists(const Sketcher& sketcher, std::span<const Index> members,
                                           Index count, const Job& job);

}  // namespace relspace
