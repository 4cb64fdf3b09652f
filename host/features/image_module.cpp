#include "host/features/image_module.hpp"

#include "host/runtime/module.hpp"

namespace relspace {

const ImageModule& image_module() {
  static const auto open = reinterpret_cast<const ImageModule* (*)()>(module_symbol(
      "images", "relspace_image_module",
      "Image files, keypoints and pictures need OpenCV and libvips: install libopencv-imgproc-dev "
      "and "
      "libvips-dev, as scripts/setup does, and build again. Feature files, and dense SIFT "
      "on pixel arrays, work without them."));
  return *open();
}

bool has_image_module() {
  try {
    image_module();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace relspace
