#include "host/workflow/costs.hpp"

namespace relspace {
namespace {

constexpr double sift_dimension = 128;
constexpr double geometric_blur_dimension = 204;
// These three were measured on photos of Caltech 101, the last on one Zen 5 core.
constexpr double pixels_a_keypoint = 150;
constexpr double share_within_margins = 0.85;  // Of the points of a dense grid.
constexpr double dense_sift_seconds = 1e-6;    // For a descriptor, with its colours.

double copies_of(const std::string& augment) {
  return augment == "rotations" ? 12 : augment == "flips" ? 4 : augment == "mirror" ? 2 : 1;
}

std::pair<SetCounts, Cost> of_one_image(const FeatureOptions& options) {
  const auto pixels = static_cast<double>(options.pixels);
  SetCounts set{.sets = 1, .dimension = sift_dimension};
  Cost cost;
  for (const std::string& kind : options.kinds) {
    double rows = 0;
    if (kind == "dense-sift") {  // The only kind that a back end extracts.
      for (const double step : options.steps) rows += share_within_margins * pixels / (step * step);
      cost = Cost::timed(rows * dense_sift_seconds);
    } else if (kind == "sift") {
      // An image that is not enlarged is seldom much larger than the default.
      rows = (options.enlarge ? pixels : std::min<double>(pixels, FeatureOptions().pixels)) /
             pixels_a_keypoint;
    } else {
      rows = static_cast<double>(options.keypoints);
      set.dimension = geometric_blur_dimension;
    }
    set.rows += rows;
  }
  return {set, cost + Cost::transfer(3 * pixels + set.bytes())};
}

}  // namespace

Workload::Workload(const InputSize& input, const Extraction& extraction, Element element)
    : sets{static_cast<double>(input.items - input.images), static_cast<double>(input.rows),
           static_cast<double>(input.values) / std::max<double>(input.rows, 1), element},
      arrival(Cost::transfer(sets.bytes())) {
  if (input.images == 0 || !extraction.built_in()) return;
  const auto [image, cost] = of_one_image(extraction.options());
  const double count = static_cast<double>(input.images) * copies_of(extraction.options().augment);
  sets = {sets.sets + count, sets.rows + count * image.rows, image.dimension};
  arrival = arrival + cost * count;
}

InputSize whole_job(const Dataset& input, const Job& job) {
  return job.execution().whole_job.value_or(input_size(input));
}

Cost training_cost(const ResolvedOptions& options, const Dataset& data) {
  const Workload work(data, options.extraction);
  return work.arrival + options.fit_cost(work.sets, 1);
}

Cost testing_cost(const ResolvedOptions& options, const Dataset& training, const Dataset& test) {
  const Workload work(test, options.extraction.without_augmentation());
  return work.arrival +
         options.scoring_cost(work.sets, Workload(training, options.extraction).sets.sets);
}

Cost prediction_cost(const Model::Parts& model, const InputSize& input) {
  const Workload work(input, model.options.extraction.without_augmentation(), model.shape.element);
  return work.arrival +
         model.options.scoring_cost(work.sets, static_cast<double>(model.shape.example_count));
}

}  // namespace relspace
