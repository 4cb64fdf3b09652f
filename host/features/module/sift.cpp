// SIFT (Lowe, 2004): at difference-of-Gaussians keypoints, or upright on a grid.
//
// On a grid, the patches share their work. The gradient's magnitude is split between the two
// nearest of eight directions once for the image, and each of a patch's 4 x 4 bins is a sum of
// those maps under a triangular window; one that several patches have is summed once. The order is
// bin row, bin column, direction.
#include <array>
#include <cstring>
#include <opencv2/core/hal/hal.hpp>

#include "base/vectorized.hpp"
#include "host/features/module/filter.hpp"
#include "host/features/module/local_features.hpp"
#include "host/features/sift/sift.hpp"

namespace relspace {
namespace {

constexpr int directions = 8;
constexpr int dimension = 4 * 4 * directions;
using Histogram = cv::Vec<float, directions>;

// Central differences, and one-sided ones at the border. They repeat for `margin` pixels beyond it.
RELSPACE_VECTORIZED void gradient_row(const cv::Mat1f& image, int y, int margin, float* dx,
                                      float* dy) {
  const int last = image.cols - 1;
  const float* row = image[y];
  const float* above = image[std::max(y - 1, 0)];
  const float* below = image[std::min(y + 1, image.rows - 1)];
  const float share = y == 0 || y == image.rows - 1 ? 1 : 0.5F;
#pragma omp simd
  for (int x = 1; x < last; ++x) dx[margin + x] = (row[x + 1] - row[x - 1]) / 2;
#pragma omp simd
  for (int x = 0; x <= last; ++x) dy[margin + x] = (below[x] - above[x]) * share;
  std::fill_n(dx, margin + 1, row[1] - row[0]);
  std::fill_n(dx + margin + last, margin + 1, row[last] - row[last - 1]);
  std::fill_n(dy, margin, dy[margin]);
  std::fill_n(dy + margin + last + 1, margin, dy[margin + last]);
}

// The maps, with `margin` pixels of repeated border. Only the last few rows are kept.
class OrientationMaps {
 public:
  OrientationMaps(const cv::Mat1f& grey, double bin, int margin)
      : smooth_(gaussian_blur(grey, bin / 6, cv::BORDER_REFLECT_101)),
        margin_(margin),
        ring_(2 * margin - 1, grey.cols + 2 * margin),
        scratch_(4, ring_.cols) {}

  // One row of sums under the window. `y` counts the margin, and must rise from call to call.
  cv::Mat summed_down(int y, Taps window) {
    for (Tap& tap : window) {
      const int row = y + tap.offset.y;
      if (row > last_made_) make_row(last_made_ = row);
      tap.offset.y = row % ring_.rows;
    }
    return correlate(ring_, {0, 0, ring_.cols, 1}, window);
  }

 private:
  void make_row(int y) {
    const int width = ring_.cols;
    const auto [dx, dy, lengths, angles] =
        std::array{scratch_[0], scratch_[1], scratch_[2], scratch_[3]};
    gradient_row(smooth_, std::clamp(y - margin_, 0, smooth_.rows - 1), margin_, dx, dy);
    cv::hal::magnitude32f(dx, dy, lengths, width);
    cv::hal::fastAtan32f(dy, dx, angles, width, /*angleInDegrees=*/false);
    Histogram* maps = ring_[y % ring_.rows];
    std::fill_n(maps->val, width * directions, 0.0F);
    for (int x = 0; x < width; ++x) {
      const float direction = angles[x] * static_cast<float>(directions / (2 * CV_PI));
      const int lower = static_cast<int>(direction);
      const float upper_part = lengths[x] * (direction - lower);
      const float lower_part = lengths[x] - upper_part;
      maps[x].val[lower & (directions - 1)] = lower_part;
      maps[x].val[(lower + 1) & (directions - 1)] = upper_part;
    }
  }

  cv::Mat1f smooth_;
  int margin_;
  cv::Mat_<Histogram> ring_;
  cv::Mat1f scratch_;
  int last_made_ = -1;
};

// Along one side of the image.
struct GridLine {
  std::vector<int> points;
  std::vector<int> centres;              // Of the bins, with `margin`; distinct and ascending.
  std::vector<std::array<int, 4>> bins;  // Of each point, as places in `centres`.

  GridLine(int length, double bin, double step, int margin) {
    const int inset = static_cast<int>(1.5 * bin + 1);
    for (int i = 0; inset + cvRound(i * step) < length - inset; ++i) {
      points.push_back(inset + cvRound(i * step));
    }
    const auto centre = [&](int point, int i) { return margin + point + cvRound((i - 1.5) * bin); };
    for (const int point : points) {
      for (int i = 0; i < 4; ++i) centres.push_back(centre(point, i));
    }
    std::ranges::sort(centres);
    centres.erase(std::ranges::unique(centres).begin(), centres.end());
    for (const int point : points) {
      std::array<int, 4>& own = bins.emplace_back();
      for (int i = 0; i < 4; ++i) {
        own[i] = std::ranges::lower_bound(centres, centre(point, i)) - centres.begin();
      }
    }
  }
};

// Downwards, and summing to 1.
Taps triangle(double bin) {
  const int reach = cvCeil(bin) - 1;
  const double total = (2 * reach + 1) * bin - reach * (reach + 1);
  Taps taps;
  for (int i = -reach; i <= reach; ++i) {
    taps.push_back({{0, i}, static_cast<float>((bin - std::abs(i)) / total)});
  }
  return taps;
}

RELSPACE_VECTORIZED void sum_across(const float* strip, const std::vector<int>& centres,
                                    const Taps& window, Histogram* out) {
  using Sums = float __attribute__((vector_size(sizeof(Histogram))));
  for (const int centre : centres) {
    Sums sums{};
    for (const Tap& tap : window) {
      Sums pixel;
      std::memcpy(&pixel, strip + (centre + tap.offset.y) * directions, sizeof pixel);
      sums += tap.weight * pixel;
    }
    std::memcpy(out++->val, &sums, sizeof sums);
  }
}

RELSPACE_VECTORIZED void describe_patch(const cv::Mat_<Histogram>& pooled,
                                        const std::array<int, 4>& rows,
                                        const std::array<int, 4>& columns, uchar* out) {
  float bins[dimension];
#pragma GCC unroll 16
  for (int b = 0; b < 16; ++b) {
    std::memcpy(bins + b * directions, pooled(rows[b / 4], columns[b % 4]).val, sizeof(Histogram));
  }
  float total = 0.02F;
#pragma omp simd reduction(+ : total)
  for (int i = 0; i < dimension; ++i) total += bins[i];
  const float gain = 512 * 512 / total;
#pragma omp simd
  for (int i = 0; i < dimension; ++i) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative, and lround does not vectorize.
    const int rounded = static_cast<int>(std::sqrt(bins[i] * gain) + 0.5F);
    out[i] = static_cast<uchar>(rounded < 255 ? rounded : 255);
  }
}

}  // namespace

LocalFeatures dense_sift(const cv::Mat1f& grey, double bin, double step) {
  const int margin = cvCeil(bin);
  const GridLine xs(grey.cols, bin, step, margin);
  const GridLine ys(grey.rows, bin, step, margin);
  const int count = static_cast<int>(xs.points.size() * ys.points.size());
  LocalFeatures features{cv::Mat1b(count, dimension), {}};
  if (count == 0) return features;

  const Taps window = triangle(bin);
  OrientationMaps maps(grey, bin, margin);
  cv::Mat_<Histogram> pooled(std::ssize(ys.centres), std::ssize(xs.centres));
  for (int y = 0; y < pooled.rows; ++y) {
    sum_across(maps.summed_down(ys.centres[y], window).ptr<float>(), xs.centres, window, pooled[y]);
  }
  features.points.reserve(count);
  for (size_t y = 0; y < ys.points.size(); ++y) {
    for (size_t x = 0; x < xs.points.size(); ++x) {
      const int row = static_cast<int>(features.points.size());
      describe_patch(pooled, ys.bins[y], xs.bins[x], features.descriptors[row]);
      features.points.emplace_back(cv::Point2f(xs.points[x], ys.points[y]), 4 * bin);
    }
  }
  return features;
}

LocalFeatures keypoint_sift(const cv::Mat1f& grey) {
  cv::Mat1b bytes;
  grey.convertTo(bytes, CV_8U, 255);
  const std::vector<sift::Feature> found =
      sift::find_features({bytes.data, bytes.rows, bytes.cols}, cpu::supported_isas().front());
  LocalFeatures features{cv::Mat1b(static_cast<int>(found.size()), dimension), {}};
  for (int i = 0; i < std::ssize(found); ++i) {
    std::ranges::copy(found[i].descriptor, features.descriptors[i]);
    features.points.emplace_back(found[i].x, found[i].y, 12 * found[i].sigma);
  }
  return features;
}

}  // namespace relspace
