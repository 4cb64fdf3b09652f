// Which spaces are made of which descriptors.
#pragma once

#include "host/methods/joint/embedding.hpp"

namespace relspace::joint {

struct Options {
  std::uint64_t seed = 0;
  bool dense_sift = false;  // Whether the descriptors are relspace's own dense SIFT.
  // Of "shape", "colour", "texture" and "mean". Those that the descriptors do not allow are
  // skipped.
  std::vector<std::string> views;
  bool mirror = true;    // Whether dense SIFT is also seen in reflection.
  Index anchors = 0;     // Of shape, and of outline. Colour has a quarter as many.
  Index components = 0;  // Of the largest mixtures.
  Index landmarks = 0;   // With more examples than this, the solver is no longer exact.
};

struct Plan {
  Embedding embedding;
  std::vector<std::string> names;       // Of its views.
  std::vector<double> default_weights;  // For when the examples cannot tell.
};

Plan fit_plan(const FeatureSets& pool, const Examples& examples, const Options& options,
              const Job& job);

}  // namespace relspace::joint
