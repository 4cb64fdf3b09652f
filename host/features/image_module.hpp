// What librelspace-images.so offers. A file that cannot be read is an ImageError.
#pragma once

#include "host/features/options.hpp"

namespace relspace {

struct ImageModule {
  // Appends the image's set and those of its copies. Returns ExtractedImage::scale.
  double (*describe)(const std::filesystem::path& file, const FeatureOptions& options,
                     std::vector<FeatureSets>& sets);
  // The pixels that `describe` starts from: (height, 3 x width).
  Matrix<std::uint8_t> (*pixels)(const std::filesystem::path& file, const FeatureOptions& options);

  // The others return a file's content. This one is a JPEG that fits a square of `side`.
  std::string (*thumbnail)(const std::filesystem::path& file, int side);
  // A PNG of the thumbnails, each above its caption.
  std::string (*contact_sheet)(std::span<const std::string> thumbnails,
                               std::span<const std::string> captions, int side);
  // A JPEG of the `number`th drawing of one of `demo_shapes`.
  std::string (*demo_drawing)(int shape, int number);
};

inline constexpr const char* demo_shapes[] = {"arrow", "cross", "heart", "moon", "star"};

// Loads the module on first use. Without it, the Error says what to install.
const ImageModule& image_module();

}  // namespace relspace
