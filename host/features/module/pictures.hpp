// Pictures for people. ImageModule says what each function returns.
#pragma once

#include <relspace/arrays.hpp>

#include <opencv2/core.hpp>
#include <span>

namespace relspace {

// Borrows (height, 3 x width) bytes, only to read them.
inline cv::Mat3b mat_of(const Matrix<std::uint8_t>& rgb) {
  return cv::Mat(static_cast<int>(rgb.rows), static_cast<int>(rgb.columns / 3), CV_8UC3,
                 const_cast<std::uint8_t*>(rgb.values.data()));
}

std::string jpeg(const Matrix<std::uint8_t>& rgb);
std::string contact_sheet(std::span<const std::string> thumbnails,
                          std::span<const std::string> captions, int side);
std::string demo_drawing(int shape, int number);

// `format` is an extension with libvips's options, such as ".jpg[Q=80]".
std::string encoded(const cv::Mat3b& rgb, const char* format);

}  // namespace relspace
