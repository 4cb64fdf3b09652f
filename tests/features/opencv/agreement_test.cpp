// Stored models were trained on features that OpenCV computed, so ours must stay the same.
#include <gtest/gtest.h>

#include <opencv2/features2d.hpp>
#include <opencv2/imgproc.hpp>

#include "host/features/sift/sift.hpp"
#include "host/features/working_images.hpp"
#include "tests/support/images.hpp"

namespace relspace {
namespace {

cv::Mat3b pixels_of(const std::filesystem::path& file, Index area) {
  const Job job({.device = "cpu"});
  DecodedBatch batch = decode_batch(std::vector<Image>{file}, {area, false}, {}, 0, job);
  Matrix<std::uint8_t> rgb = rgb_images(batch, job)[0];
  return cv::Mat(rgb.rows, rgb.columns / 3, CV_8UC3, rgb.values.data()).clone();
}

// Blobs of many sizes.
cv::Mat1b clouds(int width, int height) {
  cv::RNG random(width * 1000 + height);
  cv::Mat1f sum(height, width, 128.0F);
  for (const int size : {3, 7, 20, 90}) {
    cv::Mat1f noise(height / size + 2, width / size + 2);
    random.fill(noise, cv::RNG::NORMAL, 0, size == 3 && width * height > 100'000 ? 5 : 35);
    cv::resize(noise, noise, sum.size(), 0, 0, cv::INTER_CUBIC);
    sum += noise;
  }
  return sum;
}

// Of one CPU path with OpenCV, over several images.
struct Agreement {
  cpu::Isa isa;
  Index ours = 0;
  Index theirs = 0;
  Index shared = 0;
  Index values_off = 0;
  int largest_error = 0;

  void add(const cv::Mat1b& image, const std::vector<cv::KeyPoint>& points, const cv::Mat1b& rows) {
    const std::vector<sift::Feature> found =
        sift::find_features({image.data, image.rows, image.cols}, isa);
    EXPECT_TRUE(std::ranges::is_sorted(found, {}, &sift::Feature::x));
    ours += std::ssize(found);
    theirs += std::ssize(points);
    for (int i = 0; i < std::ssize(points); ++i) {
      const cv::KeyPoint& point = points[i];
      const auto near = std::ranges::lower_bound(found, point.pt.x - 0.01F, {}, &sift::Feature::x);
      const auto same = std::find_if(near, found.end(), [&](const sift::Feature& feature) {
        return std::hypot(feature.x - point.pt.x, feature.y - point.pt.y) < 0.01 &&
               std::abs(2 * feature.sigma / point.size - 1) < 0.001 &&
               std::abs(std::remainder(feature.angle + point.angle, 360)) < 0.05;
      });
      if (same == found.end()) continue;
      ++shared;
      for (int d = 0; d < rows.cols; ++d) {
        const int error = std::abs(same->descriptor[d] - rows(i, d));
        values_off += error > 0 ? 1 : 0;
        largest_error = std::max(largest_error, error);
      }
    }
  }
};

// A path that does not fuse multiply-adds as OpenCV's does tips a few close decisions.
void expect_agreement(const std::vector<cv::Mat1b>& images, Index least_keypoints) {
  std::vector<Agreement> paths;
  for (const cpu::Isa isa : cpu::supported_isas()) {
    if (isa != cpu::Isa::avx_vnni) paths.push_back({isa});  // That one runs AVX2's code.
  }
  for (const cv::Mat1b& image : images) {
    std::vector<cv::KeyPoint> points;
    cv::Mat1b rows;
    cv::SIFT::create(0, 3, 0.04, 10, 1.6, CV_8U)->detectAndCompute(image, {}, points, rows);
    for (Agreement& path : paths) path.add(image, points, rows);
  }
  for (const Agreement& path : paths) {
    SCOPED_TRACE(cpu::name_of(path.isa));
    EXPECT_GE(path.theirs, least_keypoints);
    EXPECT_GE(path.shared, 0.995 * std::max(path.ours, path.theirs));
    EXPECT_LE(path.largest_error, 1);
    EXPECT_LE(path.values_off, 128 * path.shared / 500);
  }
}

TEST(Resize, GivesOpencvsBytes) {
  const Job job({.device = "cpu"});
  cv::RNG random(1);
  for (int trial = 0; trial < 60; ++trial) {
    // The first ones are halved, cut to a third, and left as they are.
    const int factor = std::array{2, 3, 1}[trial % 3];
    const cv::Size size = trial < 6 ? cv::Size(80, 60) * factor
                                    : cv::Size(random.uniform(20, 260), random.uniform(20, 260));
    cv::Mat image(size, trial % 2 == 0 ? CV_8UC1 : CV_8UC3);
    random.fill(image, cv::RNG::UNIFORM, 0, 256);
    const Image pixels = PixelArray{image.data, image.rows, image.cols, image.channels()};
    DecodedBatch batch = decode_batch({&pixels, 1}, {4800}, {}, 0, job);
    Matrix<std::uint8_t> rgb = rgb_images(batch, job)[0];
    const cv::Mat found(rgb.rows, rgb.columns / 3, CV_8UC3, rgb.values.data());
    cv::resize(image, image, found.size(), 0, 0,
               batch.outcomes[0].scale < 1 ? cv::INTER_AREA : cv::INTER_LINEAR);
    if (image.channels() == 1) cv::cvtColor(image, image, cv::COLOR_GRAY2RGB);
    EXPECT_EQ(cv::norm(found, image, cv::NORM_INF), 0) << size;
  }
}

TEST(Rotations, AreOpencvsButForRounding) {
  const Job job({.device = "cpu"});
  const cv::Mat1b image = clouds(90, 70);
  const Image pixels = PixelArray{image.data, image.rows, image.cols, 1};
  const Rasters all =
      working_images(decode_batch({&pixels, 1}, {}, {}, 0, job), "rotations", job).rasters;
  ASSERT_EQ(all.size(), 12);
  for (int step = 1; step < 12; ++step) {
    const cv::Mat1b found(all[step].height, all[step].width, all[step].data);
    EXPECT_NEAR(found.size().area(), 90 * 70, 90);
    cv::Matx23d turn = cv::getRotationMatrix2D(cv::Point2d(44.5, 34.5), 30 * step, 1);
    turn(0, 2) += (found.cols - 90) / 2.0;
    turn(1, 2) += (found.rows - 70) / 2.0;
    cv::Mat1b right;
    cv::warpAffine(image, right, turn, found.size(), cv::INTER_CUBIC, cv::BORDER_REFLECT_101);
    EXPECT_LE(cv::norm(found, right, cv::NORM_INF), 2) << step;
    EXPECT_LT(cv::countNonZero(found != right), found.size().area() / 50) << step;
  }
}

TEST(Sift, FindsOpencvsFeaturesInPhotos) {
  NEEDS_TEST_DATA();
  std::vector<cv::Mat1b> photos;
  for (const char* name : {"airplanes", "watch", "Leopards", "Faces", "car_side", "yin_yang"}) {
    const cv::Mat3b rgb = pixels_of(test_data() / "caltech101" / name / "image_0001.jpg", 200'000);
    cv::cvtColor(rgb, photos.emplace_back(), cv::COLOR_RGB2GRAY);
  }
  expect_agreement(photos, 1500);
}

TEST(Sift, FindsOpencvsFeaturesInTinyAndThinImages) {
  std::vector<cv::Mat1b> images{clouds(900, 6), clouds(7, 900), clouds(700, 16), clouds(17, 700)};
  for (int side = 1; side < 50; ++side) {
    images.push_back(clouds(side, side));
    images.push_back(clouds(side, 50 - side));
  }
  expect_agreement(images, 500);
}

TEST(Sift, FindsOpencvsFeaturesInALargeImageAndASmallOneAfterIt) {
  expect_agreement({clouds(1021, 703), clouds(90, 61)}, 1500);
}

TEST(Sift, FindsNothingInFlatImagesOrOnAStraightEdge) {
  cv::Mat1b edge(64, 80, uchar{30});
  edge.colRange(33, 80) = 220;
  for (const cv::Mat1b& image : {cv::Mat1b(64, 80, uchar{0}), cv::Mat1b(64, 80, 255), edge}) {
    for (const cpu::Isa isa : cpu::supported_isas()) {
      EXPECT_EQ(sift::find_features({image.data, image.rows, image.cols}, isa).size(), 0);
    }
  }
}

}  // namespace
}  // namespace relspace
