// The kinds of local feature. Each takes luma from 0 to 1.
#pragma once

#include <opencv2/core.hpp>

#include "host/features/options.hpp"

namespace relspace {

// The features of one channel.
struct LocalFeatures {
  cv::Mat1b descriptors;
  std::vector<cv::KeyPoint> points;  // `size` is the width of the patch that is described.
};

std::vector<LocalFeatures> geometric_blur(const cv::Mat1f& grey, Index keypoints,
                                          const std::vector<double>& radii);
LocalFeatures dense_sift(const cv::Mat1f& grey, double bin, double step);
LocalFeatures keypoint_sift(const cv::Mat1f& grey);

// What FeatureSets::colours holds for these points.
std::vector<std::uint8_t> colours_around(const cv::Mat3b& rgb,
                                         const std::vector<cv::KeyPoint>& points);

}  // namespace relspace
