// How images become descriptors.
#pragma once

#include "base/settings.hpp"

namespace relspace {

struct FeatureOptions {
  // Of "geometric-blur", "sift" and "dense-sift". With several, rows are padded with zeros to the
  // longest, and each kind has channels of its own.
  std::vector<std::string> kinds = {"geometric-blur"};
  Index pixels = 60'000;  // The area that an image is brought to, with its aspect ratio kept.
  bool enlarge = true;    // Whether a smaller image is brought up to it.
  // More copies of each training image: "mirror" adds the one with left and right exchanged,
  // "flips" also the two that are upside down, and "rotations" eleven at steps of 30 degrees.
  std::string augment = "none";
  bool colours = false;  // Whether FeatureSets::colours is filled.

  // geometric-blur: the keypoints are shared evenly between the radii, which are the channels.
  // A descriptor has 204 values and, but for rounding, the length 768.
  Index keypoints = 400;
  std::vector<double> radii = {70, 42};

  // dense-sift: channel k is a grid of patches 4 bins[k] pixels wide, every steps[k] pixels.
  // A value is 512 sqrt(v / (sum of v + 0.02)), at most 255: RootSIFT, short for faint patches.
  std::vector<double> bins = {4};
  std::vector<double> steps = {8};
};

// Reads the settings "features", "pixels" and so on; of a kind's own, only if it is in use.
FeatureOptions read_feature_options(SettingsReader& settings, const FeatureOptions& defaults);

}  // namespace relspace
