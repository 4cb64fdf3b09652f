#include "host/methods/contextual/options.hpp"

namespace relspace::contextual {
namespace {

// A whole context that reaches far is nearly the same for every point of an image. Keypoints come
// in clumps, so they have neighbours well within the mean spacing.
double default_reach(int parts, const std::string& features) {
  if (parts == 3) return 2.5;
  return features == "sift" ? 0.4 : 0.8;
}

std::string features_in_use(const CommonOptions& common) {
  if (!common.features.empty()) return common.features;
  return common.paper ? "sift" : "dense-sift";
}

FeatureOptions default_features(const CommonOptions& common) {
  // The paper does not resize its images. The limit is for photos far larger than those.
  if (common.paper && features_in_use(common) == "sift")
    return {.kinds = {"sift"}, .pixels = 1'000'000, .enlarge = false};
  return {.kinds = {"dense-sift"}, .pixels = common.features == "sift" ? 120'000 : 60'000};
}

void read_context(const CommonOptions& common, SettingsReader& settings, Options& options) {
  const std::string features = features_in_use(common);
  options.prototypes = settings.integer("prototypes", options.prototypes, 2, 1024);
  options.sharpness = settings.number("sharpness", options.sharpness, 0.01, 1000);
  options.squared = settings.flag("squared", options.squared);
  const bool relative = settings.asked("reach") || !(common.paper || settings.asked("alpha"));
  if (relative) {
    require<UsageError>(!settings.asked("alpha"), "alpha and reach exclude each other");
    options.reaches =
        settings.numbers("reach", {default_reach(options.parts, features)}, 1e-6, 1e6);
  } else {
    options.alphas = settings.numbers("alpha", {1.0 / 800}, 0, 1e30);
  }
  require<UsageError>(options.reaches.size() + options.alphas.size() <= 16,
                      relative ? "reach" : "alpha", " may list 16 values at most");
  options.stride = settings.integer("stride", features == "dense-sift" ? 2 : 1, 1, 64);
  options.appearance = settings.number("appearance", common.paper ? 0 : 0.5, 0, 1);
}

}  // namespace

int parts_of(const std::string& context) {
  require<UsageError>(context == "none" || context == "cd" || context == "pcd", "context is '",
                      context, "', but must be one of: none, cd, pcd");
  return context == "none" ? 0 : context == "cd" ? 1 : 3;
}

Options read_options(const CommonOptions& common, SettingsReader& settings) {
  Options options{.seed = common.seed, .features = default_features(common)};
  options.sample =
      settings.integer("sample", common.effort == "fast" ? 15'000 : options.sample, 100, 200'000);
  options.dimensions = settings.integer("dimensions", options.dimensions, 1, 512);
  options.parts = parts_of(settings.choice("context", "pcd", {"none", "cd", "pcd"}));
  if (options.parts > 0) read_context(common, settings, options);
  options.tree.levels = settings.integer("levels", options.tree.levels, 2, 10);
  options.tree.branches = settings.integer("branches", options.tree.branches, 2, 1024);
  options.svm.cost = settings.number("cost", options.svm.cost, 1e-3, 1e4);
  options.svm.balanced = settings.flag("balanced", !common.paper);
  return options;
}

}  // namespace relspace::contextual
