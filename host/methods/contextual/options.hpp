// The settings of the contextual method.
#pragma once

#include "host/learn/pyramid_tree.hpp"
#include "host/learn/svm.hpp"
#include "host/methods/method.hpp"

namespace relspace::contextual {

struct Options {
  std::uint64_t seed = 0;
  Index sample = 50'000;  // Descriptors that the PCA, the prototypes and each tree are fitted on.
  Index dimensions = 36;

  int parts = 3;  // Of a context: 0 for none, 1 for CD, 3 for PCD.
  Index prototypes = 100;
  double sharpness = 5;  // lambda, times the mean distance between prototypes.
  bool squared = false;
  // The weight functions are given in one of two ways. A reach is the distance at which the weight
  // has fallen to 1/e, in spacings between the points of the median training set.
  std::vector<double> alphas;
  std::vector<double> reaches;
  Index stride = 1;  // Every so many rows and columns of points are matched. All give context.
  // The share of the kernel that matches every point by its appearance alone.
  double appearance = 0;

  TreeShape tree;
  SvmOptions svm;
  FeatureOptions features;  // The defaults.
};

Options read_options(const CommonOptions& common, SettingsReader& settings);

// Options::parts for "none", "cd" or "pcd".
int parts_of(const std::string& context);

}  // namespace relspace::contextual
