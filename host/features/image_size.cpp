#include "host/features/image_size.hpp"

#include "host/features/decoded_batch.hpp"

namespace relspace {

std::optional<ImageSize> size_of(const Image& image, DecodingBudget& budget) try {
  if (const auto* pixels = std::get_if<PixelArray>(&image)) {
    return ImageSize{pixels->width, pixels->height};
  }
  constexpr Index small_area = 4096;  // Decoders shrink as they read.
  const DecodedImage decoded =
      decode(image, Sizing{small_area}, budget, {SampleRange::Kind::image});
  return ImageSize{decoded.width, decoded.height};
} catch (const ImageError&) {
  return std::nullopt;
}

}  // namespace relspace
