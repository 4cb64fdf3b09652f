// The mean CIELAB colours around points, from summed-area tables. The sums may wrap around, since
// only differences of them are used.
#pragma once

#include <bit>

#include "kernels/operations/raster.hpp"

namespace relspace {

// L, a and b lie on three canvases, whose margin is at least 1.
struct LabPlanes {
  std::uint32_t* data = nullptr;
  Index plane_stride = 0;

  constexpr std::uint32_t* row(const Canvas& image, Index y, Index channel) const {
    return data + channel * plane_stride + image.row(y);
  }
};

// Converts sRGB to 2.55 L, a + 128 and b + 128 under D65, rounds them, and adds them up along each
// row. Column -1 gets zeros.
struct SumLabAcross {
  static constexpr int curve_steps = 8192;

  ImageTable<Canvas> images;
  const float* linear = nullptr;  // (256): the light of each sRGB value, from 0 to curve_steps.
  const float* curve = nullptr;   // (curve_steps): CIELAB's cube root, short of its last value, 1.
  LabPlanes sums;

  Index tasks() const { return images.count * images.rows; }
  Index task_size() const { return 8 * images.columns; }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index task, Team team) const {
    const Canvas image = images.entries[task / images.rows];
    const Index y = task % images.rows;
    if (y >= image.pixels.height) return;
    std::uint32_t* out = sums.row(image, y, 0);
    const Raster& pixels = image.pixels;
    pixels.channels() == 1 ? convert<false>(pixels, y, out, team)
                           : convert<true>(pixels, y, out, team);
    team.sync();
    team.each(3, [=, width = pixels.width, plane = sums.plane_stride](Index channel) {
      std::uint32_t* row = out + channel * plane;
      std::uint32_t sum = 0;
      row[-1] = 0;
      for (int x = 0; x < width; ++x) row[x] = sum += row[x];
    });
  }

  template <bool coloured, class Team>
  RELSPACE_PORTABLE void convert(const Raster& pixels, Index y, std::uint32_t* out,
                                 Team team) const {
    // A loop of its own for the bytes lets the other be vectorized.
    const Index plane = sums.plane_stride;
    team.each(pixels.width,
              [=, in = &pixels(0, y, 0), next = pixels.channel_stride, light = linear](Index x) {
                unrolled<coloured ? 3 : 1>([&](int c) {
                  out[x + c * plane] = std::bit_cast<std::uint32_t>(light[in[x + c * next]]);
                });
              });
    const float* root = curve;  // nvcc 12.0 crashes if the capture list declares it.
    team.each(pixels.width, [=](Index x) {
      const auto light = [&](int c) {
        return std::bit_cast<float>(out[x + (coloured ? c * plane : 0)]);
      };
      const float green = light(1);
      const float more_red = light(0) - green;
      const float more_blue = light(2) - green;
      // X, Y and Z over those of white. The weights of each sum to 1, so grey is exactly neutral.
      const auto curved = [&](float red_weight, float blue_weight) {
        const int step = nearest_integer(
            coloured ? green + red_weight * more_red + blue_weight * more_blue : green);
        const float below_white = root[step & (curve_steps - 1)];
        return step < curve_steps ? below_white : 1;
      };
      const float fx = curved(0.433953F, 0.189828F);
      const float fy = curved(0.212671F, 0.072169F);
      const float fz = curved(0.017758F, 0.872766F);
      out[x] = nearest_integer(2.55F * (116 * fy - 16));
      out[x + plane] = nearest_integer(500 * (fx - fy) + 128);
      out[x + 2 * plane] = nearest_integer(200 * (fy - fz) + 128);
    });
  }
};

// Adds up each column, from column -1 on. Row -1 gets zeros.
struct SumLabDown {
  static constexpr Index strip = 128;  // The columns of a task.

  ImageTable<Canvas> images;
  LabPlanes sums;

  constexpr Index strips() const { return images.columns / strip + 1; }
  Index tasks() const { return images.count * 3 * strips(); }
  Index task_size() const { return strip * images.rows; }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index task, Team team) const {
    const Canvas image = images.entries[task / (3 * strips())];
    const Index first = task % strips() * strip - 1;
    const Index width = std::min(Index{strip}, image.pixels.width - first);
    if (width <= 0) return;
    std::uint32_t* above = sums.row(image, -1, task / strips() % 3) + first;
    team.each(width, [=](Index x) { above[x] = 0; });
    for (int y = 0; y < image.pixels.height; ++y, above += image.stride) {
      team.each(width, [=, row = above + image.stride](Index x) { row[x] += above[x]; });
    }
  }
};

// For each point, the means over the four quarters of its patch, as FeatureSets::colours has them.
// The point's own row and column belong to the quarters on both sides. What lies outside the image
// does not count.
struct QuarterMeans {
  static constexpr Index group = 128;  // The points of a task.

  ImageTable<Canvas> images;
  LabPlanes sums;
  const Index* offsets = nullptr;  // (images + 1): the rows of each image's points.
  Index most_points = 0;
  const float* positions = nullptr;
  const std::int32_t* radii = nullptr;
  std::uint8_t* colours = nullptr;  // (rows, 12)

  constexpr Index groups() const { return (most_points + group - 1) / group; }
  Index tasks() const { return images.count * groups(); }
  Index task_size() const { return 48 * group; }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index task, Team team) const {
    const Canvas image = images.entries[task / groups()];
    const Index first = offsets[task / groups()] + task % groups() * group;
    const Index count = std::min(Index{group}, offsets[task / groups() + 1] - first);
    const auto within = [](int i, int size) { return std::min(std::max(i, 0), size - 1); };
    team.each(count, [&](Index k) {
      const Index point = first + k;
      const int x = within(nearest_integer(positions[2 * point]), image.pixels.width);
      const int y = within(nearest_integer(positions[2 * point + 1]), image.pixels.height);
      const int radius = radii[point];
      unrolled<4>([&](int quarter) {
        const int before = (quarter % 2 == 0 ? within(x - radius, image.pixels.width) : x) - 1;
        const int right = quarter % 2 == 0 ? x : within(x + radius, image.pixels.width);
        const int above = (quarter < 2 ? within(y - radius, image.pixels.height) : y) - 1;
        const int bottom = quarter < 2 ? y : within(y + radius, image.pixels.height);
        const auto area = static_cast<float>((right - before) * (bottom - above));
        unrolled<3>([&](int c) {
          const std::uint32_t* upper = sums.row(image, above, c);
          const std::uint32_t* lower = sums.row(image, bottom, c);
          const std::uint32_t sum = lower[right] - lower[before] - upper[right] + upper[before];
          colours[12 * point + Index{3} * quarter + c] =
              nearest_byte(static_cast<float>(sum) / area);
        });
      });
    });
  }
};

inline constexpr OperationList<SumLabAcross, SumLabDown, QuarterMeans> colour_operations;

}  // namespace relspace
