#include "host/report/thumbnails.hpp"

#include "host/features/image_module.hpp"
#include "host/features/resize.hpp"

namespace relspace {
namespace {

// A browser enlarges an image further at no cost in bytes.
constexpr Index most_enlarged_side = 360;

Thumbnail thumbnail(const Image& image, int side, DecodingBudget& budget) {
  const Job& job = budget.job();
  const auto scale = [&](Index width, Index height) {
    const Index own = std::max(width, height);
    return 1.0 * std::min<Index>(side, std::max(own, most_enlarged_side)) / own;
  };
  DecodedImage decoded = decode(image, scale, budget);
  decoded.pixels = on_host(decoded.pixels, job);
  const Rasters small(job.cpu(),
                      std::array{scaled_shape(decoded, scale(decoded.width, decoded.height))});
  resize(job.cpu(), std::array{Resizing{&decoded, small[0]}});
  return {image_module().jpeg(rgb_of(small[0])), "", 1.0 * decoded.width / decoded.height};
}

}  // namespace

std::vector<Thumbnail> thumbnails(std::span<const Image> images, int side, const Job& job) {
  std::vector<Thumbnail> result(images.size());
  DecodingBudget budget(job);
  Stage stage(job, "Making thumbnails", std::ssize(images));
  parallel_for(std::ssize(images), [&](Index i) {
    const auto* path = std::get_if<std::filesystem::path>(&images[i]);
    try {
      if (path == nullptr && !has_image_module()) {
        result[i].error = "a picture needs the image module";
      } else if (path == nullptr || !path->empty()) {
        result[i] = thumbnail(images[i], side, budget);
      }
    } catch (const ImageError& error) {
      result[i].error = error.what();
    }
    stage.advance();
  });
  return result;
}

}  // namespace relspace
