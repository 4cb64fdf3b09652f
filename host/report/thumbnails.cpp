#include "host/report/thumbnails.hpp"

#include "host/features/image_module.hpp"
#include "host/features/resize.hpp"
#include "host/io/unicode.hpp"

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

PixelArray cropped(const Image& image, const Crop& crop, int side, DecodingBudget& budget) {
  const auto scale = [&](Index width, Index height) {
    return side / (crop.side * std::sqrt(width * height));
  };
  PixelArray pixels = on_host(decode(image, scale, budget).pixels, budget.job());
  const Index size =
      std::clamp<Index>(std::lround(crop.side * std::sqrt(pixels.width * pixels.height)), 1,
                        std::min(pixels.width, pixels.height));
  const auto start = [&](double centre, Index length) {
    return std::clamp<Index>(std::lround(centre * length - size / 2.0), 0, length - size);
  };
  pixels.data = static_cast<const std::uint8_t*>(pixels.data) +
                start(crop.y, pixels.height) * pixels.row_stride +
                start(crop.x, pixels.width) * pixels.column_stride;
  pixels.width = pixels.height = size;
  return pixels;
}

}  // namespace

std::vector<Thumbnail> thumbnails(std::span<const Image> images, int side, const Job& job,
                                  std::span<const Crop> crops) {
  std::vector<Thumbnail> result(images.size());
  DecodingBudget budget(job);
  Stage stage(job, "Making thumbnails", std::ssize(images));
  parallel_for(std::ssize(images), [&](Index i) {
    const auto* path = std::get_if<std::filesystem::path>(&images[i]);
    try {
      if (path == nullptr && !has_image_module()) {
        result[i].error = "a picture needs the image module";
      } else if (path == nullptr || !path->empty()) {
        result[i] = thumbnail(
            crops.empty() ? images[i] : cropped(images[i], crops[i], side, budget), side, budget);
      }
    } catch (const ImageError& error) {
      result[i].error = error.what();
    }
    stage.advance();
  });
  return result;
}

Image training_image(const std::string& item, const Dataset& training) {
  std::vector<std::filesystem::path> matches;
  const std::string suffix = "/" + composed(item);
  for (size_t i = 0; i < training.images.size(); ++i) {
    if (composed(training.names[i]) == composed(item)) return training.image(static_cast<Index>(i));
    if (composed(training.images[i]).ends_with(suffix)) matches.push_back(training.images[i]);
  }
  return matches.size() == 1 ? matches[0] : std::filesystem::path();
}

}  // namespace relspace
