// Image files to pixels.
#pragma once

#include <relspace/arrays.hpp>

#include <filesystem>
#include <functional>
#include <opencv2/core.hpp>

namespace relspace {

// Throws an ImageError if an image of this size is past the limit.
void check_pixel_count(Index width, Index height);

struct Decoded {
  // Grey or RGB bytes, upright, over white. A large image is shrunk, but not to the size wanted.
  cv::Mat pixels;
  cv::Size file_size;  // Upright too.
};

// `scale` is given the size in the file, and says by what the caller will multiply its sides.
// What cannot be read is an ImageError.
Decoded decode(const std::filesystem::path& file, const std::function<double(cv::Size)>& scale);

// The image in RGB, with the sides that it has in the file multiplied by `scale`.
cv::Mat3b resized(const Decoded& image, double scale);

}  // namespace relspace
