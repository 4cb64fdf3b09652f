// The operations on images, a pixel at a time and in doubles.
#include <numbers>
#include <numeric>

#include "kernels/operations/colours.hpp"
#include "kernels/operations/dense_sift.hpp"
#include "kernels/operations/pixels.hpp"
#include "kernels/reference/operations.hpp"

namespace relspace::reference {
namespace {

template <class Entry>
std::span<const Entry> all(const ImageTable<Entry>& table) {
  return {table.entries, static_cast<size_t>(table.count)};
}

// Calls body(x, y) over [left, right) x [top, bottom).
template <class Body>
void over(Index left, Index right, Index top, Index bottom, Body body) {
  for (auto y = static_cast<int>(top); y < bottom; ++y) {
    for (auto x = static_cast<int>(left); x < right; ++x) body(x, y);
  }
}

// Sets each sample to value(x, y, channel), rounded.
template <class Value>
void paint(const WritableRaster& to, Value value) {
  for (int c = 0; c < to.channels(); ++c) {
    over(0, to.width, 0, to.height,
         [&](int x, int y) { to(x, y, c) = std::clamp<long>(std::lrint(value(x, y, c)), 0, 255); });
  }
}

int mirrored(int i, int size) {
  const int period = 2 * (size - 1);
  const int place = std::abs(i) % period;
  return std::min(place, period - place);
}

struct NaivePixels {
  static void run(const ShrinkBlocks& op) {
    for (const ShrinkBlocks::Entry& image : all(op.images)) {
      const auto mean = [&](int place, int size, auto value) {
        double sum = 0;
        for (int k = 0; k < image.block; ++k)
          sum += value(std::min(place * image.block + k, size - 1));
        return std::round(sum / image.block);
      };
      paint(image.to, [&](int x, int y, int c) {
        return mean(x, image.from.width, [&](int u) {
          return mean(y, image.from.height, [&](int v) { return image.from(u, v, c); });
        });
      });
    }
  }

  static void run(const ResizeAcross& op) {
    for (const ResizeAcross::Entry& image : all(op.images)) {
      float* out = image.to;
      for (int c = 0; c < image.from.channels(); ++c) {
        over(0, image.width, 0, image.from.height, [&](int x, int y) {
          const float* taps = image.taps.at(x);
          double sum = 0;
          for (int i = 0; i < image.taps.count; ++i) {
            sum += double{taps[1 + i]} * image.from(static_cast<int>(taps[0]) + i, y, c);
          }
          *out++ = sum;
        });
      }
    }
  }

  static void run(const ResizeDown& op) {
    using enum ResizeDown::Rounding;
    for (const ResizeDown::Entry& image : all(op.images)) {
      paint(image.to, [&](int x, int y, int c) {
        const float* taps = image.taps.at(y);
        double sum = 0;
        for (int k = 0; k < image.taps.count; ++k) {
          const Index row = std::clamp(static_cast<int>(taps[0]) + k, 0, image.from_rows - 1);
          const double value = image.from[(Index{c} * image.from_rows + row) * image.to.width + x];
          sum += image.rounding == fixed_point
                     ? std::floor(taps[1 + k] * std::floor(value / 16) / 65536) / 4
                     : taps[1 + k] * value;
        }
        return image.rounding == to_even ? sum : std::round(sum);
      });
    }
  }

  static void run(const Warp& op) {
    const auto keys = [](double offset) {
      const double d = std::abs(offset);
      return d < 1 ? 1.25 * d * d * d - 2.25 * d * d + 1 : -0.75 * (d - 1) * (d - 2) * (d - 2);
    };
    for (const Warp::Entry& image : all(op.images)) {
      paint(image.to, [&](int x, int y, int c) {
        const auto place = [&](const Warp::Line& line) {
          const auto exact = static_cast<double>(line.per_x * x + line.per_y * y + line.constant);
          return std::floor(std::ldexp(exact, 5 - Warp::fraction_bits) + 0.5) / 32;
        };
        const double u = place(image.x);
        const double v = place(image.y);
        const auto left = static_cast<Index>(std::floor(u)) - 1;
        const auto top = static_cast<Index>(std::floor(v)) - 1;
        double sum = 0;
        over(left, left + 4, top, top + 4, [&](int i, int k) {
          sum += keys(i - u) * keys(k - v) *
                 image.from(mirrored(i, image.from.width), mirrored(k, image.from.height), c);
        });
        return sum;
      });
    }
  }

  static double mean_of(const Matrix<double>& image) {
    return std::reduce(image.values.begin(), image.values.end()) / std::ssize(image.values);
  }

  // The standard deviation, and the largest deviation.
  static std::pair<double, double> deviations(const Matrix<double>& image) {
    double squares = 0;
    double largest = 0;
    for (const double mean = mean_of(image); const double value : image.values) {
      squares += (value - mean) * (value - mean);
      largest = std::max(largest, std::abs(value - mean));
    }
    return {std::sqrt(squares / std::ssize(image.values)), largest};
  }

  static Matrix<double> without_slopes(Matrix<double> image) {
    for (const MatrixView<double> view : {image.view(), image.view().transposed()}) {
      const double middle = (view.columns - 1) / 2.0;
      double products = 0;
      double squares = 0;
      over(0, view.columns, 0, view.rows, [&](int x, int y) {
        products += (x - middle) * view(y, x);
        squares += (x - middle) * (x - middle);
      });
      over(0, view.columns, 0, view.rows,
           [&](int x, int y) { view(y, x) -= products / squares * (x - middle); });
    }
    return image;
  }

  static bool is_blank(const Raster& image, const float* blur) {
    Matrix<double> grey(image.height, image.width);
    over(0, image.width, 0, image.height, [&](int x, int y) {
      grey(y, x) =
          std::round(0.299 * image(x, y, 0) + 0.587 * image(x, y, 1) + 0.114 * image(x, y, 2));
    });
    if (deviations(grey).first > FindBlank::most_noise) {
      return deviations(without_slopes(grey)).second <= FindBlank::most_from_plane;
    }
    constexpr int reach = FindBlank::reach;
    Matrix<double> blurred(image.height, image.width);
    over(0, image.width, 0, image.height, [&](int x, int y) {
      over(-reach, reach + 1, -reach, reach + 1, [&](int i, int k) {
        blurred(y, x) += double{blur[reach + i]} * blur[reach + k] *
                         grey(mirrored(y + k, image.height), mirrored(x + i, image.width));
      });
    });
    const auto [standard, largest] = deviations(blurred);
    return standard < FindBlank::least_texture && largest < FindBlank::least_object;
  }

  static void run(const FindBlank& op) {
    for (const auto& [pixels, blank] : all(op.images)) *blank = is_blank(pixels, op.blur) ? 1 : 0;
  }
};

struct NaiveSift {
  static void run(const Luma& op) {
    for (const Canvas& image : all(op.images)) {
      const Raster& in = image.pixels;
      over(-op.margin, image.stride - op.margin, -op.margin, in.height + op.margin,
           [&](int x, int y) {
             const auto at = [&](int c) {
               return in(mirrored(x, in.width), mirrored(y, in.height), c);
             };
             op.to[image.row(y) + x] = (0.299 * at(0) + 0.587 * at(1) + 0.114 * at(2)) / 255;
           });
    }
  }

  static void run(const Correlate& op) {
    for (const Canvas& image : all(op.images)) {
      const int end = whole_vectors(image.pixels.width) + op.border;
      over(-op.border, end, 0, image.pixels.height, [&](int x, int y) {
        double sum = 0;
        for (int k = -op.reach; k <= op.reach; ++k) {
          sum += double{op.weights[op.reach + k]} *
                 op.from[op.down ? image.row(y + k) + x : image.row(y) + x + k];
        }
        op.to[image.row(y) + x] = sum;
      });
    }
  }

  static void run(const Gradients& op) {
    for (const Canvas& image : all(op.images)) {
      const auto derivative = [](int place, int size, auto value) {
        const int before = std::max(place - 1, 0);
        const int after = std::min(place + 1, size - 1);
        return (double{value(after)} - value(before)) / (after - before);
      };
      const int width = image.pixels.width;
      const int height = image.pixels.height;
      over(-op.margin, image.stride - op.margin, -op.border, height + op.border, [&](int i, int k) {
        const int x = std::clamp(i, 0, width - 1);
        const int y = std::clamp(k, 0, height - 1);
        const double dx = derivative(x, width, [&](int u) { return op.from[image.row(y) + u]; });
        const double dy = derivative(y, height, [&](int v) { return op.from[image.row(v) + x]; });
        op.magnitudes[image.row(k) + i] = std::hypot(dx, dy);
        op.directions[image.row(k) + i] =
            std::atan2(dy, dx) * 4 / std::numbers::pi + (dy < 0 ? 8 : 0);
      });
    }
  }

  static void run(const PoolCells& op) {
    for (Index i = 0; i < op.images.count; ++i) {
      const Canvas& image = op.images.entries[i];
      const GridPlace& place = op.places[i];
      float* out = op.cells + place.first_cell;
      over(0, Index{4} * place.columns, 0, place.cell_rows, [&](int cell, int row) {
        const Index centre =
            image.row(op.cell_ys[row]) + op.point_xs[cell / 4] + op.cell_shifts[cell % 4];
        std::array<double, sift_directions> sums{};
        over(-op.reach, op.reach + 1, -op.reach, op.reach + 1, [&](int x, int y) {
          const Index at = centre + y * image.stride + x;
          const double weight = double{op.window[op.reach + x]} * op.window[op.reach + y];
          for (int d = 0; d < sift_directions; ++d) {
            const double apart = std::abs(op.directions[at] - static_cast<double>(d));
            sums[d] += weight * op.magnitudes[at] * std::max(1 - std::min(apart, 8 - apart), 0.0);
          }
        });
        out = std::ranges::copy(sums, out).out;
      });
    }
  }

  static void run(const RootSift& op) {
    for (const GridPlace& place : all(op.places)) {
      over(0, place.columns, 0, place.rows, [&](int x, int y) {
        std::vector<double> values;
        for (int i = 0; i < 4; ++i) {
          const Index cells = Index{op.cell_rows[4 * y + i]} * place.columns + x;
          std::copy_n(op.cells + place.first_cell + cells * sift_cell_row, sift_cell_row,
                      std::back_inserter(values));
        }
        const double total = std::reduce(values.begin(), values.end()) + RootSift::least_total;
        const Index row = place.first_row + Index{y} * place.columns + x;
        std::ranges::transform(values, op.descriptors + row * op.row_stride, [&](double value) {
          return std::min(std::lrint(RootSift::gain * std::sqrt(value / total)), 255L);
        });
        op.about.positions[2 * row] = op.points[x];
        op.about.positions[2 * row + 1] = op.points[y];
        op.about.channels[row] = op.channel;
        op.about.radii[row] = op.radius;
      });
    }
  }
};

struct NaiveColours {
  static void run(const SumLabAcross& op) {
    // From linear sRGB to X, Y and Z over those of white.
    constexpr double weights[3][3] = {{0.433953, 0.376219, 0.189828},
                                      {0.212671, 0.715160, 0.072169},
                                      {0.017758, 0.109476, 0.872766}};
    for (const Canvas& image : all(op.images)) {
      over(0, image.pixels.width, 0, image.pixels.height, [&](int x, int y) {
        double f[3];
        for (int i = 0; i < 3; ++i) {
          double light = 0;
          for (int c = 0; c < 3; ++c) light += weights[i][c] * op.linear[image.pixels(x, y, c)];
          const long step = std::lrint(light);
          f[i] = step < SumLabAcross::curve_steps ? op.curve[step] : 1;
        }
        const double lab[] = {2.55 * (116 * f[1] - 16), 500 * (f[0] - f[1]) + 128,
                              200 * (f[1] - f[2]) + 128};
        for (int c = 0; c < 3; ++c) {
          std::uint32_t* row = op.sums.row(image, y, c);
          row[-1] = 0;
          row[x] = row[x - 1] + std::lrint(lab[c]);
        }
      });
    }
  }

  static void run(const SumLabDown& op) {
    for (const Canvas& image : all(op.images)) {
      for (int c = 0; c < 3; ++c) {
        over(-1, image.pixels.width, -1, image.pixels.height, [&](int x, int y) {
          std::uint32_t& sum = op.sums.row(image, y, c)[x];
          sum = y < 0 ? 0 : sum + op.sums.row(image, y - 1, c)[x];
        });
      }
    }
  }

  static void run(const QuarterMeans& op) {
    for (Index i = 0; i < op.images.count; ++i) {
      const Canvas& image = op.images.entries[i];
      const Index width = image.pixels.width;
      const Index height = image.pixels.height;
      for (Index point = op.offsets[i]; point < op.offsets[i + 1]; ++point) {
        const Index x = std::clamp<Index>(std::lrint(op.positions[2 * point]), 0, width - 1);
        const Index y = std::clamp<Index>(std::lrint(op.positions[2 * point + 1]), 0, height - 1);
        const Index radius = op.radii[point];
        for (Index value = 0; value < 12; ++value) {
          const auto sum_to = [&](int u, int v) { return op.sums.row(image, v, value % 3)[u]; };
          const Index left = value / 3 % 2 == 0 ? x - radius : x;
          const Index top = value < 6 ? y - radius : y;
          double sum = 0;
          double area = 0;
          over(std::max<Index>(left, 0), std::min(left + radius + 1, width),
               std::max<Index>(top, 0), std::min(top + radius + 1, height), [&](int u, int v) {
                 sum += sum_to(u, v) - sum_to(u - 1, v) - sum_to(u, v - 1) + sum_to(u - 1, v - 1);
                 ++area;
               });
          op.colours[12 * point + value] = std::lrint(sum / area);
        }
      }
    }
  }
};

}  // namespace

OperationTable<> naive_images() {
  OperationTable<> table = operation_table<NaivePixels>(pixel_operations);
  table.merge(operation_table<NaiveSift>(sift_operations));
  table.merge(operation_table<NaiveColours>(colour_operations));
  return table;
}

}  // namespace relspace::reference
