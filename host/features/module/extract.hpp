// The module's side of extract_image().
#pragma once

#include "host/features/options.hpp"

namespace relspace {

// See ImageModule::describe.
double extract_file(const std::filesystem::path& file, const FeatureOptions& options,
                    std::vector<FeatureSets>& sets);

// See ImageModule::pixels.
Matrix<std::uint8_t> pixels_of_file(const std::filesystem::path& file,
                                    const FeatureOptions& options);

}  // namespace relspace
