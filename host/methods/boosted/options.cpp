#include "host/methods/boosted/options.hpp"

namespace relspace {
namespace {

constexpr Index unlimited = 1'000'000;

// docs/boosted.md has the measurements behind what departs from the paper.
BoostedOptions default_options(const CommonOptions& common) {
  if (common.paper) {
    return {.spaces = unlimited,
            .reduction = {.steps = 2, .balance = false},
            .boosting = {.rounds = 300},  // The paper gives no number; sign votes need more.
            .votes = Votes::sign,
            .linear = 0,
            .offsets = false};
  }
  // Descriptors from elsewhere may have no positions, or a length that means nothing.
  BoostedOptions options{.position = common.features == "external" ? 0 : 0.35,
                         .boosting = {.ridge = 0.5}};
  if (common.effort == "fast") options.boosting.rounds = 30;
  if (common.effort == "best") {
    options.boosting.rounds = 300;
    options.reduction.dimensions = 36;
  }
  return options;
}

}  // namespace

BoostedOptions read_boosted_options(const CommonOptions& common, SettingsReader& settings) {
  BoostedOptions options = default_options(common);
  options.seed = common.seed;
  options.position = settings.number("position", options.position, 0, 4);
  options.anchors = settings.integer("anchors", options.anchors, 1, unlimited);
  options.spaces = settings.integer("spaces", options.spaces, 1, unlimited);

  ReductionOptions& reduction = options.reduction;
  reduction.balance = settings.flag("balance", reduction.balance);
  reduction.dimensions = settings.integer("dimensions", reduction.dimensions, 1, 200);
  reduction.steps = settings.integer("pca_steps", reduction.steps, 0, 1000);

  BoostOptions& boosting = options.boosting;
  boosting.rounds = settings.integer("rounds", boosting.rounds, 1, 10'000);
  boosting.ridge = settings.number("ridge", boosting.ridge, 1e-9, 1e3);
  const std::string votes =
      settings.choice("votes", options.votes == Votes::sign ? "sign" : "tanh", {"sign", "tanh"});
  options.votes = votes == "sign" ? Votes::sign : Votes::tanh;
  options.linear = settings.number("linear", options.linear, 0, 1000);
  options.offsets = settings.flag("offsets", options.offsets);
  return options;
}

}  // namespace relspace
