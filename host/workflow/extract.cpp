#include "host/data/extraction.hpp"
#include "host/workflow/model_parts.hpp"

namespace relspace {
namespace {

Dataset extracted(const Dataset& images, const Settings& extraction, const Job& job) {
  check_same_extraction(images, extraction, "the model");
  // The images may be one shard of many, so it is no failure if all are skipped.
  Dataset data = readable_items(describe(images, extraction, job), job, /*may_be_none=*/true).data;
  if (data.copies.empty()) return data;
  // Other programs know groups, not copies: they too must keep a copy with its original.
  data.groups.resize(data.size());
  for (Index set = 0; set < data.size(); ++set) {
    if (data.groups[set].empty()) data.groups[set] = data.names[set];
  }
  return data;
}

}  // namespace

Dataset extract(const Dataset& images, const Settings& settings, const Execution& execution) {
  return run_job(execution, [&](const Job& job) {
    return extracted(images, recipe_for(images, settings).extraction, job);
  });
}

Dataset extract(const Dataset& images, const Model& model, const Execution& execution) {
  return run_job(execution, [&](const Job& job) {
    return extracted(images, without_augmentation(model.extraction()), job);
  });
}

}  // namespace relspace
