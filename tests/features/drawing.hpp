// Small images with known pixels.
#pragma once

#include <array>
#include <functional>

#include "base/text.hpp"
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

inline Rgb grey(double level) {
  const int value = static_cast<int>(std::lround(level));
  return {value, value, value};
}

// Has no symmetry, and blobs of several sizes.
inline Rgb ripples(int x, int y) {
  return grey(128 + 60 * std::sin(x * x / 500.0 + y / 9.0) +
              60 * std::sin(y * y / 300.0 - x / 7.0));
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

}  // namespace relspace
