// Geometric blur (Berg and Malik, 2001), from luma between 0 and 1.
#pragma once

#include <relspace/arrays.hpp>

#include <opencv2/core.hpp>

namespace relspace {

// The features of one channel.
struct LocalFeatures {
  cv::Mat1b descriptors;
  std::vector<cv::KeyPoint> points;  // `size` is the width of the patch that is described.
};

std::vector<LocalFeatures> geometric_blur(const cv::Mat1f& grey, Index keypoints,
                                          const std::vector<double>& radii);

}  // namespace relspace
