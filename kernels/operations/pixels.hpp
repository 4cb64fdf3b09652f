// Resizing and turning images, and finding the blank ones.
//
// Stored models were trained on images that libvips had shrunk and OpenCV had resized, and one
// grey level can change which keypoints are drawn. So these round just as those libraries do.
#pragma once

#include "kernels/operations/raster.hpp"

namespace relspace {

// Each pixel is the mean of a square block, whose columns are averaged and rounded first. Blocks
// that pass the edge repeat it.
struct ShrinkBlocks {
  struct Entry {
    Raster from;
    WritableRaster to;
    int block = 1;
  };
  ImageTable<Entry> images;  // The rows and columns are those of `to`, here and below.

  Index tasks() const { return images.count * images.rows; }
  Index task_size() const { return 16 * images.columns; }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index task, Team team) const {
    const auto [from, to, block] = images.entries[task / images.rows];
    const auto y = static_cast<int>(task % images.rows);
    if (y >= to.height) return;
    for (int c = 0; c < to.channels(); ++c) {
      team.each(to.width, [in = from, out = to, side = block, y, c](Index x) {
        int across = side / 2;
        for (int i = 0; i < side; ++i) {
          const Index column = std::min<Index>(x * side + i, in.width - 1);
          int down = side / 2;
          for (int k = 0; k < side; ++k) {
            down += in(column, std::min(y * side + k, in.height - 1), c);
          }
          across += down / side;
        }
        out(x, y, c) = static_cast<std::uint8_t>(across / side);
      });
    }
  }
};

// For each place along a side of a resized image, 1 + `count` floats: its first source pixel, then
// the weights of that pixel and the next ones.
struct ResizeTaps {
  const float* table = nullptr;
  int count = 0;

  constexpr const float* at(Index place) const { return table + place * (1 + count); }
};

// The first half of resizing: weighted sums along each row. Every tap lies within the row.
struct ResizeAcross {
  struct Entry {
    Raster from;
    float* to = nullptr;  // (channels, from.height, width)
    int width = 0;
    ResizeTaps taps;
  };
  ImageTable<Entry> images;  // The rows and columns are those of `from`.

  Index tasks() const { return images.count * images.rows; }
  Index task_size() const { return 4 * images.columns; }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index task, Team team) const {
    const Entry image = images.entries[task / images.rows];
    const Index y = task % images.rows;
    if (y >= image.from.height) return;
    image.from.channels() == 1 ? row<1>(image, y, team) : row<3>(image, y, team);
  }

  template <int channels, class Team>
  RELSPACE_PORTABLE static void row(const Entry& image, Index y, Team team) {
    if (image.taps.count == 2) return sum<channels, 2>(image, y, team);
    if (image.taps.count == 3) return sum<channels, 3>(image, y, team);
    if (image.taps.count == 4) return sum<channels, 4>(image, y, team);
    if (image.taps.count == 5) return sum<channels, 5>(image, y, team);
    sum<channels, 0>(image, y, team);
  }

  // `known` is the number of taps, which then need no loop, or else 0.
  template <int channels, int known, class Team>
  RELSPACE_PORTABLE static void sum(const Entry& image, Index y, Team team) {
    float* out = image.to + y * image.width;
    const Index plane = Index{image.from.height} * image.width;
    team.each(image.width, [=, from = image.from, taps = image.taps](Index x) {
      const float* own = taps.at(x);
      const std::uint8_t* in = &from(static_cast<Index>(own[0]), y, 0);
      float sums[channels] = {};
      const auto add = [&](int i) {
        const std::uint8_t* pixel = in + i * from.column_stride;
        unrolled<channels>([&](int c) { sums[c] += own[1 + i] * pixel[c * from.channel_stride]; });
      };
      unrolled<known>(add);
      for (int i = 0; known == 0 && i < taps.count; ++i) add(i);
      unrolled<channels>([&](int c) { out[c * plane + x] = sums[c]; });
    });
  }
};

// The second half: weighted sums of those rows, rounded. A tap beyond the first or the last row
// reads that row.
struct ResizeDown {
  enum class Rounding {
    to_even,
    half_up,      // For a sum of quarters.
    fixed_point,  // Two weights each way, which are whole numbers and add up to about 2^11.
  };
  struct Entry {
    const float* from = nullptr;  // (channels, from_rows, to.width)
    int from_rows = 0;
    WritableRaster to;  // Planar.
    ResizeTaps taps;
    Rounding rounding = Rounding::to_even;
  };
  ImageTable<Entry> images;

  Index tasks() const { return images.count * images.rows; }
  Index task_size() const { return 4 * images.columns; }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index task, Team team) const {
    const Entry image = images.entries[task / images.rows];
    const Index y = task % images.rows;
    if (y >= image.to.height) return;
    for (Index c = 0; c < image.to.channels(); ++c) {
      if (image.rounding == Rounding::fixed_point) {
        interpolate(image, y, c, team);
      } else if (image.taps.count <= 3) {
        average<3>(image, y, c, team);
      } else if (image.taps.count <= 5) {
        average<5>(image, y, c, team);
      } else {
        average<0>(image, y, c, team);
      }
    }
  }

  RELSPACE_PORTABLE static const float* row(const Entry& image, Index y, Index c, int tap) {
    const int wanted = static_cast<int>(image.taps.at(y)[0]) + tap;
    const int within = std::min(std::max(wanted, 0), image.from_rows - 1);
    return image.from + (c * image.from_rows + within) * image.to.width;
  }

  template <class Team>
  RELSPACE_PORTABLE static void interpolate(const Entry& image, Index y, Index c, Team team) {
    const auto quarters = [&](int tap) {
      return [in = row(image, y, c, tap), weight = static_cast<int>(image.taps.at(y)[1 + tap])](
                 Index x) { return weight * (static_cast<int>(in[x]) >> 4) >> 16; };
    };
    team.each(image.to.width, [out = &image.to(0, y, c), upper = quarters(0), lower = quarters(1)](
                                  Index x) { out[x] = (upper(x) + lower(x) + 2) >> 2; });
  }

  // Up to `most` taps need no loop, so that the row is vectorized. 0 stands for any number.
  template <int most, class Team>
  RELSPACE_PORTABLE static void average(const Entry& image, Index y, Index c, Team team) {
    const float* taps = image.taps.at(y);
    std::array<const float*, most + 1> rows{};
    std::array<float, most + 1> weights{};
    unrolled<most>([&](int k) {
      rows[k] = row(image, y, c, k);
      weights[k] = k < image.taps.count ? taps[1 + k] : 0;
    });
    const float bias = image.rounding == Rounding::half_up ? 0.125F : 0;
    team.each(image.to.width, [=, out = &image.to(0, y, c)](Index x) {
      float sum = 0;
      unrolled<most>([&](int k) { sum += weights[k] * rows[k][x]; });
      for (int k = 0; most == 0 && k < image.taps.count; ++k) {
        sum += taps[1 + k] * row(image, y, c, k)[x];
      }
      out[x] = nearest_byte(sum + bias);
    });
  }
};

// Pixel (x, y) shows the source at the place that an affine map gives, to a 32nd of a pixel, by
// cubic convolution (Keys, 1981) with a = -3/4. Beyond its edges the source is mirrored.
struct Warp {
  static constexpr int fraction_bits = 32;

  // One coordinate of the map, in units of 2^-fraction_bits pixels.
  struct Line {
    std::int64_t per_x = 0;
    std::int64_t per_y = 0;
    std::int64_t constant = 0;

    constexpr int in_32nds(Index x, Index y) const {
      constexpr int shift = fraction_bits - 5;
      return static_cast<int>((per_x * x + per_y * y + constant + (1 << (shift - 1))) >> shift);
    }
  };
  struct Entry {
    Raster from;
    WritableRaster to;
    Line x;
    Line y;
  };
  ImageTable<Entry> images;

  Index tasks() const { return images.count * images.rows; }
  Index task_size() const { return 16 * images.columns; }

  // The weight of the pixel i - 1, for a place `t` past pixel 0.
  RELSPACE_PORTABLE static float weight(int i, float t) {
    constexpr float a = -0.75F;
    const float d = i == 0 ? 1 + t : i == 1 ? t : i == 2 ? 1 - t : 2 - t;
    return i == 1 || i == 2 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
  }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index task, Team team) const {
    const Entry image = images.entries[task / images.rows];
    const Index y = task % images.rows;
    if (y >= image.to.height) return;
    if (image.from.channels() == 1) {
      team.each(image.to.width, [=](Index x) { sample<1>(image, x, y); });
    } else {
      team.each(image.to.width, [=](Index x) { sample<3>(image, x, y); });
    }
  }

  template <int channels>
  RELSPACE_PORTABLE static void sample(const Entry& image, Index x, Index y) {
    const Raster& from = image.from;
    const int u = image.x.in_32nds(x, y);
    const int v = image.y.in_32nds(x, y);
    if (((u | v) & 31) == 0) {  // As everywhere in a flip.
      const int column = reflected(u >> 5, from.width);
      const int row = reflected(v >> 5, from.height);
      return unrolled<channels>([&](int c) { image.to(x, y, c) = from(column, row, c); });
    }
    int columns[4];
    float across[4];
    unrolled<4>([&](int i) {
      columns[i] = reflected((u >> 5) + i - 1, from.width);
      across[i] = weight(i, static_cast<float>(u & 31) / 32);
    });
    float sums[channels] = {};
    unrolled<4>([&](int k) {
      const int row = reflected((v >> 5) + k - 1, from.height);
      const float down = weight(k, static_cast<float>(v & 31) / 32);
      unrolled<channels>([&](int c) {
        float sum = 0;
        unrolled<4>([&](int i) { sum += across[i] * from(columns[i], row, c); });
        sums[c] += down * sum;
      });
    });
    unrolled<channels>([&](int c) { image.to(x, y, c) = nearest_byte(sums[c]); });
  }
};

// An image is blank if it is flat but for noise, or an even ramp. Levels are those of its grey
// values, from 0 to 255. A photo is settled by its first few rows, so one task takes an image.
struct FindBlank {
  static constexpr int most_noise = 4;  // The standard deviation of a flat image.
  // A blur removes noise, and leaves a faint texture or one small object. After it, a flat image
  // has a standard deviation below the first of these, and no pixel the second from the mean.
  static constexpr double least_texture = 1;
  static constexpr double least_object = 5;
  // A ramp is this near a plane everywhere. The grain and curvature of a real sky are more.
  static constexpr int most_from_plane = 1;
  static constexpr int reach = 5;  // Of the blur.

  struct Entry {
    Raster pixels;  // At least 2 a side.
    std::uint8_t* blank = nullptr;
  };
  ImageTable<Entry> images;
  const float* blur = nullptr;  // (2 reach + 1) weights
  float* scratch = nullptr;     // (images, columns + 2 reach)

  Index tasks() const { return images.count; }
  Index task_size() const { return 16 * images.columns; }

  RELSPACE_PORTABLE static int grey(const Raster& image, Index x, Index y) {
    return (9798 * image(x, y, 0) + 19235 * image(x, y, 1) + 3735 * image(x, y, 2) + 16384) >> 15;
  }

  // Sums of whole numbers, which no order of adding changes.
  struct Moments {
    std::int64_t count = 0;
    std::int64_t sum = 0;
    std::int64_t squares = 0;

    template <class Team, class Value>
    RELSPACE_PORTABLE void add(Team team, Index width, Value value) {
      count += width;
      sum += team.sum(width, [=](Index x) { return std::int64_t{value(x)}; });
      squares += team.sum(width, [=](Index x) { return std::int64_t{value(x)} * value(x); });
    }
    constexpr double mean() const { return static_cast<double>(sum) / count; }
    // The sum of the squared deviations from the mean. More values never lessen it.
    constexpr double scatter() const { return squares - mean() * sum; }
  };

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index i, Team team) const {
    const Raster image = images.entries[i].pixels;
    const double most_scatter = 1.0 * most_noise * most_noise * image.width * image.height;
    Moments levels;
    for (int y = 0; y < image.height && (y == 0 || levels.scatter() <= most_scatter); ++y) {
      levels.add(team, image.width, [=](Index x) { return grey(image, x, y); });
    }
    const bool blank = levels.scatter() > most_scatter
                           ? is_ramp(image, team)
                           : is_flat(image, scratch + i * (images.columns + 2 * reach), team);
    team.once([&] { *images.entries[i].blank = blank ? 1 : 0; });
  }

  template <class Team>
  RELSPACE_PORTABLE static bool is_ramp(const Raster& image, Team team) {
    const int bend = team.max(image.width, [=, y = image.height / 2](Index x) {
      if (x < 2) return 0;
      const int second = grey(image, x - 2, y) - 2 * grey(image, x - 1, y) + grey(image, x, y);
      return second < 0 ? -second : second;
    });
    if (bend > 4 * most_from_plane) return false;

    // The plane of least squares.
    std::int64_t sum = 0;
    std::int64_t by_x = 0;
    std::int64_t by_y = 0;
    for (int y = 0; y < image.height; ++y) {
      const Index row = team.sum(image.width, [=](Index x) { return Index{grey(image, x, y)}; });
      sum += row;
      by_y += y * row;
      by_x += team.sum(image.width, [=](Index x) { return x * grey(image, x, y); });
    }
    const double area = 1.0 * image.width * image.height;
    const double middle_x = (image.width - 1) / 2.0;
    const double middle_y = (image.height - 1) / 2.0;
    const double slope_x = (by_x - middle_x * sum) / (area * middle_x * (middle_x + 1) / 3);
    const double slope_y = (by_y - middle_y * sum) / (area * middle_y * (middle_y + 1) / 3);
    for (int y = 0; y < image.height; ++y) {
      const double farthest = team.max(image.width, [=](Index x) {
        const double plane = sum / area + (slope_x * (x - middle_x) + slope_y * (y - middle_y));
        return std::fabs(grey(image, x, y) - plane);
      });
      if (farthest > most_from_plane) return false;
    }
    return true;
  }

  template <class Team>
  RELSPACE_PORTABLE bool is_flat(const Raster& image, float* line, Team team) const {
    constexpr int unit = 1024;  // The parts of a level in which blurred values are counted.
    float* row = line + reach;
    const auto blurred = [=, weights = blur](Index x) {
      float sum = 0;
      unrolled<2 * reach + 1>([&](int k) { sum += weights[k] * line[x + k]; });
      return nearest_integer(sum * unit);
    };
    Moments levels;
    int highest = 0;
    int lowest = 255 * unit;
    for (int y = 0; y < image.height; ++y) {
      team.each(image.width, [=](Index x) { row[x] = 0; });
      for (int k = -reach; k <= reach; ++k) {
        team.each(image.width,
                  [=, weight = blur[reach + k], from = reflected(y + k, image.height)](Index x) {
                    row[x] += weight * static_cast<float>(grey(image, x, from));
                  });
      }
      team.sync();
      team.each(2 * reach, [=](Index k) {
        const auto x = static_cast<int>(k < reach ? k - reach : image.width + k - reach);
        row[x] = row[reflected(x, image.width)];
      });
      team.sync();
      levels.add(team, image.width, blurred);
      highest = std::max(highest, team.max(image.width, blurred));
      lowest = std::min(lowest, -team.max(image.width, [=](Index x) { return -blurred(x); }));
      team.sync();
      if (highest - lowest >= 2 * least_object * unit) return false;
    }
    return levels.scatter() < least_texture * least_texture * unit * unit * levels.count &&
           std::max(highest - levels.mean(), levels.mean() - lowest) < least_object * unit;
  }
};

inline constexpr OperationList<ShrinkBlocks, ResizeAcross, ResizeDown, Warp, FindBlank>
    pixel_operations;

}  // namespace relspace
