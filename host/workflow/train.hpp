#pragma once

#include "host/workflow/model_parts.hpp"
#include "host/workflow/pool.hpp"

namespace relspace {

// Fits a model on the whole pool.
Training train_on(const Pool& pool, const Recipe& recipe, const Job& job);

}  // namespace relspace
