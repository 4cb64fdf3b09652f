// Changing an image's size.
#pragma once

#include <opencv2/core.hpp>

namespace relspace {

// Each pixel is the mean of the area that it covers: cv::INTER_AREA, to the bit, but with vectors.
cv::Mat3b shrunk(const cv::Mat3b& image, cv::Size size);

}  // namespace relspace
