#pragma once

#include "host/workflow/model_parts.hpp"

namespace relspace {

// Labels input that has been checked, and belongs with the model.
Predictions predict_on(const Dataset& input, const Model::Parts& model, const Job& job);

}  // namespace relspace
