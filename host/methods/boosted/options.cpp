#include "host/methods/boosted/options.hpp"

namespace relspace {

void declare(Fields& fields, BoostedOptions& options) {
  declare_common(fields, options);
  fields.number("position", options.position, 0, 4);
  fields.integer("anchors", options.anchors, 1, BoostedOptions::unlimited);
  fields.integer("spaces", options.spaces, 1, BoostedOptions::unlimited);
  fields.flag("balance", options.reduction.balance);
  fields.integer("dimensions", options.reduction.dimensions, 1, 200);
  fields.integer("pca_steps", options.reduction.steps, 0, 1000);
  fields.integer("rounds", options.boosting.rounds, 1, 10'000);
  fields.number("ridge", options.boosting.ridge, 1e-9, 1e3);
  fields.choice("votes", options.votes, {{"sign", Votes::sign}, {"tanh", Votes::tanh}});
  fields.number("linear", options.linear, 0, 1000);
  fields.flag("offsets", options.offsets);
}

void resolve(BoostedOptions& options, const Extraction& extraction) {
  constexpr double default_position = 0.35;  // docs/boosted.md has the measurements.
  // Descriptors from elsewhere may have no positions, or a length that means nothing.
  const bool placed = !options.paper && extraction.kind() != "external";
  options.position = options.position.value_or(placed ? default_position : 0);
}

Cost scoring_cost(const BoostedOptions& options, const SetCounts& sets, double examples) {
  constexpr double channels = 2;  // Of the default features. A row meets the anchors of its own.
  const double anchors = examples * std::min<double>(sets.rows_a_set() / channels, options.anchors);
  return Cost::products(sets.rows * anchors * sets.dimension, sets.element);
}

// All fits share one table of distances, of which half is computed.
Cost fit_cost(const BoostedOptions& options, const SetCounts& examples, double fits) {
  constexpr double seconds_a_pair = 8e-6;  // Of examples, for the PCA; timed on one Zen 5 core.
  return scoring_cost(options, examples, examples.sets) * 0.5 +
         (Cost::timed(examples.sets * examples.sets * seconds_a_pair) + Cost::fit_latency()) *
             fits +
         Cost{.held_on_host = held_bytes(options, examples)};
}

}  // namespace relspace
