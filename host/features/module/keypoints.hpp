// The kinds of feature whose points depend on what the image shows.
#pragma once

#include "host/features/image_module.hpp"

namespace relspace {

// See ImageModule::keypoints.
std::vector<Keypoints> find_keypoints(const Matrix<std::uint8_t>& rgb, const std::string& kind,
                                      const FeatureOptions& options);

}  // namespace relspace
