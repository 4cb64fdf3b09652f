#include "host/features/options.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace relspace {

FeatureOptions read_feature_options(SettingsReader& settings, const FeatureOptions& defaults) {
  FeatureOptions options = defaults;
  options.kinds =
      settings.choices("features", defaults.kinds, {"geometric-blur", "sift", "dense-sift"});
  options.pixels = settings.integer("pixels", defaults.pixels, 1, 16'000'000);
  const Index side = std::max<Index>(options.pixels, 64);
  require<UsageError>(options.pixels >= 4096, "pixels is ", options.pixels,
                      ", but counts an image's whole area and must be 4096 or more; for about ",
                      side, " a side, give ", side * side);
  options.enlarge = settings.flag("enlarge", defaults.enlarge);
  options.augment =
      settings.choice("augment", defaults.augment, {"none", "mirror", "flips", "rotations"});
  if (std::ranges::count(options.kinds, "geometric-blur") > 0) {
    options.keypoints = settings.integer("keypoints", defaults.keypoints, 8, 20'000);
    options.radii = settings.numbers("radii", defaults.radii, 4, 500);
  }
  if (std::ranges::count(options.kinds, "dense-sift") > 0) {
    options.bins = settings.numbers("bins", defaults.bins, 2, 64);
    options.steps = settings.numbers("steps", defaults.steps, 1, 256);
    require<UsageError>(options.bins.size() == options.steps.size(), "bins lists ",
                        options.bins.size(), " grids, but steps lists ", options.steps.size());
    options.colours = settings.flag("colours", defaults.colours);
  }
  return options;
}

}  // namespace relspace
