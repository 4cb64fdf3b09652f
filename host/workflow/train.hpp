#pragma once

#include "host/workflow/model_parts.hpp"

namespace relspace {

// Fits a model on all of `data`.
Training train_on(const Dataset& data, const ResolvedOptions& options, const Job& job);

}  // namespace relspace
