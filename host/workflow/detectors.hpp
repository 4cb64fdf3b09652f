// Training a detector and inspecting with it, within a job.
#pragma once

#include <relspace/anomalies.hpp>

#include "host/workflow/model_parts.hpp"

namespace relspace {

// Any other method's options are a UsageError.
const AnomalyOptions& anomaly_options(const ResolvedOptions& options);

// Gives the inspection the item's image, and that image's size.
void attach_image(Inspection& inspection, const Items& items, Index item, DecodingBudget& budget);

// The class of `data` that a detector learns from: the one that the options name, or the only one.
std::string good_class(const Dataset& data, const ResolvedOptions& options);
// The items of that class.
Dataset good_items(const Dataset& data, const ResolvedOptions& options);

// `good` is what good_items gives.
Training train_detector(const Dataset& good, ResolvedOptions options, const Job& job);

// Calls use(items, inspections) for one batch of the input after another. The input has passed
// check_dataset.
void inspect_batches(const Model::Parts& model, const Dataset& input, const Job& job,
                     const std::function<void(const Items&, std::vector<Inspection>)>& use);

}  // namespace relspace
