// What the operations on images share. Each takes a table of images of different sizes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/operations/operation.hpp"

namespace relspace {

// Grey or RGB bytes, with any strides. Grey has a channel stride of 0, so it also reads as RGB.
template <class Byte>
struct RasterOf {
  Byte* data = nullptr;
  int width = 0;
  int height = 0;
  Index row_stride = 0;
  Index column_stride = 0;
  Index channel_stride = 0;

  constexpr int channels() const { return channel_stride == 0 ? 1 : 3; }
  constexpr Index size() const { return Index{width} * height * channels(); }
  constexpr Byte& operator()(Index x, Index y, Index channel) const {
    return data[y * row_stride + x * column_stride + channel * channel_stride];
  }

  // One channel after another, without gaps.
  static constexpr RasterOf planar(Byte* data, int width, int height, int channels) {
    return {data, width, height, width, 1, channels == 1 ? 0 : Index{width} * height};
  }
};

using Raster = RasterOf<const std::uint8_t>;
using WritableRaster = RasterOf<std::uint8_t>;

constexpr Raster readable(const WritableRaster& r) {
  return {r.data, r.width, r.height, r.row_stride, r.column_stride, r.channel_stride};
}

// A table in the back end's memory, and the most rows and columns that its images have.
template <class Entry>
struct ImageTable {
  const Entry* entries = nullptr;
  Index count = 0;
  Index rows = 0;
  Index columns = 0;
};

constexpr int whole_vectors(int count) {
  return (count + vector_floats - 1) / vector_floats * vector_floats;
}

// Where a planar image lies in an array with a value for each pixel of a batch. Its width is
// rounded up to whole vectors, and then there is a margin on all four sides.
struct Canvas {
  Raster pixels;
  Index origin = 0;  // Of pixel (0, 0).
  Index stride = 0;

  constexpr Index row(Index y) const { return origin + y * stride; }
};

// The place in [0, size) that mirrors i, without repeating the pixel at the edge. size >= 2.
constexpr int reflected(int i, int size) {
  while (i < 0 || i >= size) i = i < 0 ? -i : 2 * (size - 1) - i;
  return i;
}

// For a value from -2^22 to 2^22. A tie goes to the even number. Unlike rint, it needs no SSE4.
RELSPACE_PORTABLE int nearest_integer(float value) {
  constexpr float without_fraction = 3 << 22;
  return static_cast<int>(value + without_fraction - without_fraction);
}

RELSPACE_PORTABLE std::uint8_t nearest_byte(float value) {
  const int level = nearest_integer(value);
  return static_cast<std::uint8_t>(level < 0 ? 0 : level > 255 ? 255 : level);
}

}  // namespace relspace
