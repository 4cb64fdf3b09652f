// Image files to descriptors.
#pragma once

#include "host/features/options.hpp"

namespace relspace {

struct ExtractedImage {
  // The image's set, then one for each augmented copy; with positions, sizes and channels.
  FeatureSets sets;
  double scale = 1;  // The image's side after resizing, over its side in the file.
};

// Depends on the file's content and the options alone. Runs on the calling thread.
// An image that is unreadable, too small or without features is an ImageError.
ExtractedImage extract_image(const std::filesystem::path& file, const FeatureOptions& options);

// A fault of one file. The message gives the cause, and leaves naming the file to the caller.
class RELSPACE_API ImageError : public Error {
 public:
  using Error::Error;
};

// The file was read, but the image is blank or too small to have any features.
class RELSPACE_API NoFeatures : public ImageError {
 public:
  using ImageError::ImageError;
};

// Whether this build can read images.
bool has_image_module();

}  // namespace relspace
