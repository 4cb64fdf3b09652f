#include "host/features/extract.hpp"

#include "host/features/image_module.hpp"
#include "host/runtime/module.hpp"

namespace relspace {

const ImageModule& image_module() {
  static const auto open = reinterpret_cast<const ImageModule* (*)()>(
      module_symbol("images", "relspace_image_module",
                    "Images need OpenCV and libvips: install libopencv-imgproc-dev and "
                    "libvips-dev, as scripts/setup does, and build again. Feature files work "
                    "without them."));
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

ExtractedImage extract_image(const std::filesystem::path& file, const FeatureOptions& options) {
  std::vector<FeatureSets> sets;
  const double scale = image_module().describe(file, options, sets);
  return {concatenate(sets), scale};
}

}  // namespace relspace
