// JPEG files, straight from libjpeg: libvips does not tell which of its warnings mean lost data.
#pragma once

#include <opencv2/core.hpp>
#include <string_view>

namespace relspace {

// Grey, RGB or CMYK, at 1 / `shrink` of the size, rounded down. `shrink` is 1, 2, 4 or 8.
cv::Mat decode_jpeg(std::string_view file, int shrink);

}  // namespace relspace
