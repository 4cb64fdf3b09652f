// Pictures for people. ImageModule says what each function returns.
#pragma once

#include <filesystem>
#include <opencv2/core.hpp>
#include <span>

namespace relspace {

std::string thumbnail(const std::filesystem::path& file, int side);
std::string contact_sheet(std::span<const std::string> thumbnails,
                          std::span<const std::string> captions, int side);
std::string demo_drawing(int shape, int number);

// `format` is an extension with libvips's options, such as ".jpg[Q=80]".
std::string encoded(const cv::Mat3b& rgb, const char* format);

}  // namespace relspace
