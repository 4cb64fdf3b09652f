// Small images with known pixels.
#pragma once

#include <array>
#include <functional>

#include "base/text.hpp"
#include "host/features/batch_extractor.hpp"
#include "tests/support/images.hpp"

namespace relspace {

using Rgb = std::array<int, 3>;

inline std::string ppm(int width, int height, const std::function<Rgb(int, int)>& pixel) {
  std::string file = text("P6\n", width, " ", height, "\n255\n");
  for (int i = 0; i < width * height; ++i) {
    for (const int value : pixel(i % width, i / width)) file += static_cast<char>(value);
  }
  return file;
}

inline PixelArray drawn(int width, int height, const std::function<Rgb(int, int)>& pixel) {
  const auto file = std::make_shared<const std::string>(ppm(width, height, pixel));
  const char* samples = file->data() + file->size() - Index{3} * width * height;
  return {.data = samples, .height = height, .width = width, .owner = file};
}

inline Rgb grey(double level) {
  const int value = static_cast<int>(std::lround(level));
  return {value, value, value};
}

// Has no symmetry, and blobs of several sizes.
inline Rgb ripples(int x, int y) {
  return grey(128 + 60 * std::sin(x * x / 500.0 + y / 9.0) +
              60 * std::sin(y * y / 300.0 - x / 7.0));
}

// Ripples with a different grain in each channel.
inline Rgb grainy(int x, int y) {
  const int level = ripples(x, y)[0] / 2;
  return {level + (x * x + 3 * y) % 41, level + (7 * x + y * y) % 67, 255 - level - x * y % 29};
}

// An image that is not usable is an ImageError.
inline ExtractedImage extract_image(const Image& image, const FeatureOptions& options,
                                    const std::string& device = "cpu") {
  ExtractedImage result;
  extract_each({&image, 1}, options, Job({.device = device}),
               [&](Index, ExtractedImage extracted) { result = std::move(extracted); });
  require<ImageError>(result.outcome.usable(), result.outcome.error);
  return result;
}

inline ExtractedImage extract_content(const std::string& content, const FeatureOptions& options) {
  const ScratchFolder folder;
  write_file(folder / "image", content);
  return extract_image(folder / "image", options);
}

template <class T>
std::vector<T> listed(const Array<T>& values) {
  return {values.begin(), values.end()};
}

using SetsContent = std::tuple<std::vector<std::byte>, std::vector<Index>, std::vector<float>,
                               std::vector<float>, std::vector<int>, std::vector<std::uint8_t>>;

inline SetsContent content_of(const FeatureSets& sets) {
  return {listed(sets.descriptors), listed(sets.offsets),  listed(sets.positions),
          listed(sets.sizes),       listed(sets.channels), listed(sets.colours)};
}

}  // namespace relspace
