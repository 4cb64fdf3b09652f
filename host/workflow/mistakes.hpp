// The mistakes of an evaluation that are worth looking at.
#pragma once

#include <relspace/evaluate.hpp>

namespace relspace {

// Positions in `outcomes` of the few wrong labels that were given with most certainty, the surest
// first, and each item once. Further outcomes can only push earlier ones out.
std::vector<Index> worst_mistakes(std::span<const Outcome> outcomes);

}  // namespace relspace
