// What whole jobs cost, for Job::expect. See host/runtime/cost.hpp.
#pragma once

#include "host/workflow/model_parts.hpp"

namespace relspace {

// The input of a job, as far as can be told before any work.
struct Workload {
  SetCounts sets;  // Once they are extracted.
  Cost arrival;    // Of extracting them, or of copying them to the GPU.

  Workload(const Dataset& data, const Extraction& extraction)
      : Workload(data, extraction, data.features.element, std::nullopt) {}
  // Of the job that a call on `data` is a part of, if its size is given.
  Workload(const Dataset& data, const Extraction& extraction, Element element,
           const std::optional<InputSize>& whole_job);
};

Cost training_cost(const ResolvedOptions& options, const Dataset& data);
// Of labelling `test` with a model that is yet to be trained on `training`.
Cost testing_cost(const ResolvedOptions& options, const Dataset& training, const Dataset& test);
Cost prediction_cost(const Model::Parts& model, const Dataset& input,
                     const std::optional<InputSize>& whole_job = {});

}  // namespace relspace
