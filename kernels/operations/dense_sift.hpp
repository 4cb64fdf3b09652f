// Upright SIFT (Lowe, 2004) on a grid, in the order of its steps.
//
// The patches share their work. The gradient's magnitude is split between the two nearest of eight
// directions, and each of a patch's 4 x 4 cells is a sum of those parts under a triangular window.
// A descriptor's order is cell row, cell column, direction.
#pragma once

#include <bit>
#include <numbers>

#include "kernels/operations/raster.hpp"

namespace relspace {

inline constexpr int sift_directions = 8;
inline constexpr int sift_cell_row = 4 * sift_directions;  // The values of four cells side by side.
inline constexpr int sift_dimension = 4 * sift_cell_row;

// From 0 to 1, by ITU-R BT.601. It fills the canvas, with the image mirrored beyond its edges.
struct Luma {
  ImageTable<Canvas> images;
  int margin = 0;
  float* to = nullptr;

  constexpr Index rows() const { return images.rows + 2 * margin; }
  Index tasks() const { return images.count * rows(); }
  Index task_size() const { return images.columns; }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index task, Team team) const {
    const Canvas image = images.entries[task / rows()];
    const int width = image.pixels.width;
    const auto y = static_cast<int>(task % rows()) - margin;
    if (y >= image.pixels.height + margin) return;
    const auto luma = [in = &image.pixels(0, reflected(y, image.pixels.height), 0),
                       next = image.pixels.channel_stride](Index x) {
      return (0.299F / 255) * in[x] + (0.587F / 255) * in[x + next] +
             (0.114F / 255) * in[x + 2 * next];
    };
    float* out = to + image.row(y);
    team.each(width, [=](Index x) { out[x] = luma(x); });
    team.sync();
    team.each(image.stride - width, [=, left = margin](Index k) {
      const auto x = static_cast<int>(k < left ? k - left : width + k - left);
      out[x] = out[reflected(x, width)];
    });
  }
};

// to(x, y) is the sum of weights[k] from(x + k - reach, y), or of from(x, y + k - reach) if `down`.
// It is written for the image's rows, from `border` before its whole vectors to `border` after;
// twice `border` is whole vectors too.
struct Correlate {
  ImageTable<Canvas> images;
  const float* from = nullptr;
  float* to = nullptr;
  const float* weights = nullptr;
  int reach = 0;
  bool down = false;
  int border = 0;

  Index tasks() const { return images.count * images.rows; }
  Index task_size() const { return images.columns; }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index task, Team team) const {
    const Canvas image = images.entries[task / images.rows];
    const Index y = task % images.rows;
    if (y >= image.pixels.height) return;
    const Index step = down ? image.stride : 1;
    const float* in = from + image.row(y) - border - reach * step;
    float* out = to + image.row(y) - border;
    const Index width = whole_vectors(image.pixels.width) + 2 * border;
    team.each_sum(
        width, 2 * reach + 1,
        [=, taps = weights](Index x, int k) { return std::array{taps[k] * in[k * step + x]}; },
        [=](Index x, std::array<float, 1> sum) { out[x] = sum[0]; });
  }
};

// Central differences, and one-sided ones at the edges, beyond which they repeat: for `border`
// rows, and across the whole canvas. `from` must have values one column beyond the whole vectors.
struct Gradients {
  ImageTable<Canvas> images;
  int margin = 0;
  int border = 0;
  const float* from = nullptr;
  float* magnitudes = nullptr;
  float* directions = nullptr;  // In eighths of a turn, from 0 to 8, from x towards y.

  constexpr Index rows() const { return images.rows + 2 * border; }
  Index tasks() const { return images.count * rows(); }
  Index task_size() const { return 2 * images.columns; }

  // To 0.01 degrees, by the polynomial that stored models were trained with.
  RELSPACE_PORTABLE static float direction_of(float dx, float dy) {
    constexpr float unit = 4 / std::numbers::pi_v<float>;
    constexpr float not_zero = 0x1p-52F;
    const float across = std::fabs(dx);
    const float down = std::fabs(dy);
    const float t = (across < down ? across : down) / ((across < down ? down : across) + not_zero);
    const float s = t * t;
    float angle = (((-0.04432656F * unit * s + 0.15557865F * unit) * s - 0.3258084F * unit) * s +
                   0.99978784F * unit) *
                  t;
    angle = across < down ? 2 - angle : angle;
    angle = dx < 0 ? 4 - angle : angle;
    return dy < 0 ? 8 - angle : angle;
  }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index task, Team team) const {
    const Canvas image = images.entries[task / rows()];
    const int last_x = image.pixels.width - 1;
    const int last_y = image.pixels.height - 1;
    const auto written = static_cast<int>(task % rows()) - border;
    if (written > last_y + border) return;
    const int y = std::min(std::max(written, 0), last_y);
    const float* row = from + image.row(y);
    const float* above = y == 0 ? row : row - image.stride;
    const float* below = y == last_y ? row : row + image.stride;
    const float share = y == 0 || y == last_y ? 1 : 0.5F;
    float* magnitude = magnitudes + image.row(written);
    float* direction = directions + image.row(written);
    team.each(whole_vectors(last_x + 1), [=](Index x) {
      const float dx = (row[x + 1] - row[x - 1]) * 0.5F;
      const float dy = (below[x] - above[x]) * share;
      magnitude[x] = std::sqrt(dx * dx + dy * dy);
      direction[x] = direction_of(dx, dy);
    });
    team.sync();
    const auto repeat = [&](int x, float dx, Index first, Index count) {
      const float dy = (below[x] - above[x]) * share;
      team.each(count,
                [=, length = std::sqrt(dx * dx + dy * dy), angle = direction_of(dx, dy)](Index k) {
                  magnitude[first + k] = length;
                  direction[first + k] = angle;
                });
    };
    repeat(0, row[1] - row[0], -margin, margin + 1);
    repeat(last_x, row[last_x] - row[last_x - 1], last_x, image.stride - margin - last_x);
  }
};

// One grid on one image. All images have the first few of the same points and cell rows.
struct GridPlace {
  int columns = 0;  // Of points.
  int rows = 0;
  int cell_rows = 0;
  Index first_cell = 0;   // In the array of cells, where it has (cell_rows, columns, 32) values.
  Index first_strip = 0;  // In the scratch array of PoolCells.
  Index first_row = 0;    // Of its descriptors.
};

// For each row of cells and each column of points, the sums of its four cells.
struct PoolCells {
  // A task takes this many rows of cells. They share a strip, which so stays in a core's cache.
  static constexpr int band = 4;
  static constexpr Index bands(Index cell_rows) { return (cell_rows + band - 1) / band; }

  ImageTable<Canvas> images;
  int margin = 0;
  const GridPlace* places = nullptr;
  Index most_cell_rows = 0;
  const int* cell_ys = nullptr;      // The centre of each row of cells.
  const int* point_xs = nullptr;     // Of each column of points.
  std::array<int, 4> cell_shifts{};  // From a point to the centres of its cells.
  const float* window = nullptr;     // (2 reach + 1) weights
  int reach = 0;
  const float* magnitudes = nullptr;
  const float* directions = nullptr;
  float* strips = nullptr;  // Scratch: (bands, stride, 8) for each image.
  float* cells = nullptr;

  Index tasks() const { return images.count * bands(most_cell_rows); }
  Index task_size() const { return band * (2 * reach + 1) * images.columns; }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index task, Team team) const {
    const Canvas image = images.entries[task / bands(most_cell_rows)];
    const GridPlace place = places[task / bands(most_cell_rows)];
    const Index own_band = task % bands(most_cell_rows);
    const Index end = std::min<Index>((own_band + 1) * band, place.cell_rows);
    for (Index row = own_band * band; row < end; ++row) {
      float* strip = strips + place.first_strip + own_band * image.stride * sift_directions;
      sum_down(image.row(cell_ys[row] - reach) - margin, image.stride, strip, team);
      team.sync();
      float* out = cells + place.first_cell + row * place.columns * sift_cell_row;
      for (int column = 0; column < place.columns; ++column) {
        sum_across(strip + Index{margin + point_xs[column] - reach} * sift_directions,
                   out + Index{column} * sift_cell_row, team);
      }
      team.sync();
    }
  }

  // Else 0. By a mask, since GCC turns eight choices into a tangle of branches.
  RELSPACE_PORTABLE static float kept_if(bool condition, float value) {
    return std::bit_cast<float>(std::bit_cast<int>(value) & -static_cast<int>(condition));
  }

  template <class Team>
  RELSPACE_PORTABLE void sum_down(Index first, Index stride, float* strip, Team team) const {
    using Parts = std::array<float, sift_directions>;
    const auto parts = [=, lengths = magnitudes + first, angles = directions + first,
                        taps = window](Index x, int k) {
      // Of the two nearest directions, one is even and one is odd.
      const float angle = angles[k * stride + x];
      const auto lower = static_cast<int>(angle);
      const int even = (lower + 1) & (sift_directions - 2);
      const int odd = std::min(lower | 1, sift_directions - 1);
      const float both = taps[k] * lengths[k * stride + x];
      const float even_part = both * std::fabs(angle - static_cast<float>(odd));
      const float odd_part = both - even_part;
      Parts all;
      unrolled<sift_directions>([&](int d) {
        all[d] = d % 2 == 0 ? kept_if(even == d, even_part) : kept_if(odd == d, odd_part);
      });
      return all;
    };
    team.each_sum(stride, 2 * reach + 1, parts, [=](Index x, const Parts& sums) {
      unrolled<sift_directions>([&](int d) { strip[x * sift_directions + d] = sums[d]; });
    });
  }

  template <class Team>
  RELSPACE_PORTABLE void sum_across(const float* in, float* out, Team team) const {
    team.each(sift_directions, [=, shifts = cell_shifts, taps = window,
                                count = 2 * reach + 1](Index d) {
      float sums[4] = {};
      const float* value = in + d;
      int k = 0;
      do {  // A loop that always runs lets the loop around it be vectorized.
        unrolled<4>([&](int i) { sums[i] += taps[k] * value[Index{shifts[i]} * sift_directions]; });
        value += sift_directions;
      } while (++k < count);
      unrolled<4>([&](int i) { out[Index{i} * sift_directions + d] = sums[i]; });
    });
  }
};

// What is known of each row of some sets, besides its descriptor.
struct PointArrays {
  float* positions = nullptr;  // (rows, 2)
  std::int32_t* channels = nullptr;
  std::int32_t* radii = nullptr;  // Half the width of its patch, in pixels.
};

// A value v of a patch is stored as gain sqrt(v / (sum of v + least_total)), at most 255.
struct RootSift {
  static constexpr float gain = 512;
  static constexpr float least_total = 0.02F;  // Keeps the descriptors of faint patches short.

  ImageTable<GridPlace> places;    // The rows and columns are those of points.
  const int* points = nullptr;     // Their xs, and also their ys.
  const int* cell_rows = nullptr;  // (rows, 4): those of each row of points.
  const float* cells = nullptr;    // Each below 2.
  std::uint8_t* descriptors = nullptr;
  Index row_stride = 0;
  PointArrays about;
  std::int32_t channel = 0;
  std::int32_t radius = 0;

  Index tasks() const { return places.count * places.rows; }
  Index task_size() const { return sift_dimension * places.columns; }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index task, Team team) const {
    const GridPlace place = places.entries[task / places.rows];
    const Index y = task % places.rows;
    if (y >= place.rows) return;
    const Index first = place.first_row + y * place.columns;
    const float* in[4];
    unrolled<4>([&](int i) {
      in[i] =
          cells + place.first_cell + Index{cell_rows[4 * y + i]} * place.columns * sift_cell_row;
    });
    for (Index x = 0; x < place.columns; ++x) {
      // In fixed point, so that the order of adding does not matter. 16 cells add up to under 32.
      constexpr float unit = 1 << 26;
      const Index at = x * sift_cell_row;
      const int total = team.sum(sift_cell_row, [&](Index j) {
        const float sum = (in[0][at + j] + in[1][at + j]) + (in[2][at + j] + in[3][at + j]);
        // NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative, and lround is slow.
        return static_cast<int>(sum * unit + 0.5F);
      });
      const float factor = gain * gain / (static_cast<float>(total) / unit + least_total);
      unrolled<4>([&](int i) {
        std::uint8_t* out = descriptors + (first + x) * row_stride + Index{i} * sift_cell_row;
        team.each(sift_cell_row, [=, values = in[i] + at](Index j) {
          out[j] = nearest_byte(std::sqrt(values[j] * factor));
        });
      });
    }
    team.each(place.columns, [&](Index x) {
      about.positions[2 * (first + x)] = static_cast<float>(points[x]);
      about.positions[2 * (first + x) + 1] = static_cast<float>(points[y]);
      about.channels[first + x] = channel;
      about.radii[first + x] = radius;
    });
  }
};

inline constexpr OperationList<Luma, Correlate, Gradients, PoolCells, RootSift> sift_operations;

}  // namespace relspace
