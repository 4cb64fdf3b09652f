// Small JPEG files, which take less time to decode than libvips takes to set up a pipeline.
#pragma once

#include <filesystem>
#include <functional>
#include <opencv2/core.hpp>

namespace relspace {

// The pixels that libvips would give. Empty for all that it must decide: any other format, Exif
// data, CMYK, several scans, the least flaw, and a size that is not `wanted`.
cv::Mat3b decode_plain_jpeg(const std::filesystem::path& file,
                            const std::function<bool(cv::Size)>& wanted);

}  // namespace relspace
