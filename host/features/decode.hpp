// From an Image of any kind to grey or RGB bytes.
#pragma once

#include <relspace/image.hpp>
#include <relspace/options.hpp>

#include <cmath>

#include "base/text.hpp"
#include "host/features/decoding_budget.hpp"

namespace relspace {

// A fault of one image. The message gives the cause, and leaves naming the image to the caller.
class RELSPACE_API ImageError : public Error {
 public:
  using Error::Error;
};

// By what the sides of an image of this size will be multiplied, in whichever orientation.
using Scaling = std::function<double(Index width, Index height)>;

struct DecodedImage {
  PixelArray pixels;  // Upright. A large image is shrunk, but not to the size wanted.
  Index width = 0;    // Before any shrinking.
  Index height = 0;
  int block = 1;  // The side of the blocks of `pixels` that are yet to be averaged.
  bool had_alpha = false;
  // These two are for deep images under the automatic range.
  ImageLevels levels;
  bool noise = false;  // Whether it is an empty frame, whose noise stretching has made a picture.
};

// Grey or RGB bytes: over white, or over black where white would erase the picture. Those that were
// given so are not copied, and may lie on a GPU. What cannot be read is an ImageError.
DecodedImage decode(const Image& image, const Scaling& scale, DecodingBudget& budget,
                    const SampleRange& range = {});

// Pixels that lie on a GPU are copied.
PixelArray on_host(const PixelArray& pixels, const Job& job);

// Refuses an array that is not well formed, with an Error that starts with `what`.
void check_pixels(const PixelArray& pixels, const std::string& what);

inline void check_pixel_count(Index width, Index height) {
  constexpr Index most = 250'000'000;
  require<ImageError>(height == 0 || width <= most / height, "too large: ", width, " x ", height,
                      " pixels, and the limit is ", most / 1'000'000, " million");
}

// How short shrinking by blocks may make an image's shorter side. Averaging whole blocks aliases,
// so the last factor of two or more is left to resizing.
inline double side_to_keep(Index width, Index height, const Scaling& scale) {
  return std::max(2 * scale(width, height) * std::min(width, height), 2.0);
}

// Each part is rounded down, as in libvips.
constexpr int blended(int level, int alpha, int backdrop) {
  return level * alpha / 255 + backdrop * (255 - alpha) / 255;
}

inline int scaled_side(Index side, double scale) {
  return std::max(1, static_cast<int>(std::lrint(side * scale)));
}

// The number of blocks along a side, as libvips has it.
inline int shrunk_side(Index side, int block) {
  return static_cast<int>((side + block / 2) / block);
}

}  // namespace relspace
