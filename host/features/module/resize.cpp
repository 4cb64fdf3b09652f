// Sums run across and then down, in rising order and unfused, since that decides how ties round.
#include "host/features/module/resize.hpp"

#include <cstring>
#include <opencv2/imgproc.hpp>
#include <utility>

#include "base/vectorized.hpp"

namespace relspace {
namespace {

constexpr int block = 4;                               // Pixels that are summed at once.
using Pixel = float __attribute__((vector_size(16)));  // The fourth value is of no use.

// Along one axis: which old pixels each new one covers, and by what share.
struct Cover {
  int span = 0;  // The most that one covers. Shorter lists are padded with 0.
  std::vector<int> firsts;
  cv::Mat1f shares;

  Cover(int from, int to) {
    const double scale = 1 / (static_cast<double>(to) / from);
    firsts.resize(to + block);
    shares = cv::Mat1f::zeros(to + block, cvCeil(scale) + 1);
    for (int i = 0; i < to; ++i) {
      const double start = i * scale;
      const double width = std::min(scale, from - start);
      int count = 0;
      for (int old = cvFloor(start); old < std::min<double>(from, start + scale); ++old) {
        const double overlap = std::min(old + 1.0, start + scale) - std::max<double>(old, start);
        if (overlap <= 1e-3) continue;
        if (count == 0) firsts[i] = old;
        shares(i, count++) = static_cast<float>(overlap / width);
      }
      span = std::max(span, count);
    }
  }
};

RELSPACE_VECTORIZED void sum_across(const uchar* row, int old_width, const Cover& cover, int width,
                                    float* widened, float* sums) {
#pragma omp simd
  for (int i = 0; i < 3 * old_width; ++i) widened[i] = row[i];
  const int span = cover.span;
  const int stride = cover.shares.cols;
  const int* firsts = cover.firsts.data();
  const float* shares = cover.shares[0];
  for (int x = 0; x < width; x += block) {
    Pixel sum[block] = {};
    for (int k = 0; k < span; ++k) {
#pragma GCC unroll 4
      for (int i = 0; i < block; ++i) {
        Pixel pixel;
        std::memcpy(&pixel, widened + 3 * firsts[x + i] + 3 * k, sizeof pixel);
        sum[i] += pixel * shares[(x + i) * stride + k];
      }
    }
#pragma GCC unroll 4
    for (int i = 0; i < block; ++i) std::memcpy(sums + 3 * (x + i), &sum[i], sizeof(Pixel));
  }
}

RELSPACE_VECTORIZED void add_share(const float* row, float share, int count, float* sums) {
#pragma omp simd
  for (int i = 0; i < count; ++i) sums[i] += share * row[i];
}

// Rounds to even, and leaves the sums at 0.
RELSPACE_VECTORIZED void take_bytes(float* sums, int count, uchar* out) {
#pragma omp simd
  for (int i = 0; i < count; ++i) {
    out[i] = static_cast<uchar>(static_cast<int>(std::rint(sums[i])));
    sums[i] = 0;
  }
}

}  // namespace

cv::Mat3b shrunk(const cv::Mat3b& image, cv::Size size) {
  cv::Mat3b result(size);
  if (image.cols % size.width == 0 && image.rows % size.height == 0) {
    cv::resize(image, result, size, 0, 0, cv::INTER_AREA);  // Whole blocks round in another way.
    return result;
  }
  const Cover across(image.cols, size.width);
  const Cover down(image.rows, size.height);
  std::vector<float> widened(3 * (image.cols + across.span + 1));
  std::vector<float> row(3 * (size.width + block + 1));
  std::vector<float> sums(3 * size.width);
  int row_number = -1;
  for (int y = 0; y < size.height; ++y) {
    for (int k = 0; k < down.span && down.shares(y, k) > 0; ++k) {
      if (std::exchange(row_number, down.firsts[y] + k) != down.firsts[y] + k) {
        sum_across(image.ptr(row_number), image.cols, across, size.width, widened.data(),
                   row.data());
      }
      add_share(row.data(), down.shares(y, k), 3 * size.width, sums.data());
    }
    take_bytes(sums.data(), 3 * size.width, result.ptr(y));
  }
  return result;
}

}  // namespace relspace
