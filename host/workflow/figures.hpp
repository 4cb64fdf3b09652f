#pragma once

#include <relspace/evaluate.hpp>

namespace relspace {

// Fills in an evaluation's figures from its classes and outcomes, which come run after run.
void add_figures(Evaluation& evaluation, bool calibrated);

}  // namespace relspace
