#include "host/features/module/extract.hpp"

#include <opencv2/imgproc.hpp>

#include "base/text.hpp"
#include "host/features/extract.hpp"
#include "host/features/module/decode.hpp"
#include "host/features/module/filter.hpp"
#include "host/features/module/local_features.hpp"

namespace relspace {
namespace {

constexpr int least_side_in_file = 8;
constexpr int least_side_resized = 16;

cv::Mat1f luma(const cv::Mat3b& rgb) {
  constexpr int strip = 8;  // Rows whose floats stay in the cache.
  cv::Mat1f grey(rgb.size());
  cv::Mat3f colour;
  for (int y = 0; y < rgb.rows; y += strip) {
    const cv::Range rows(y, std::min(y + strip, rgb.rows));
    rgb.rowRange(rows).convertTo(colour, CV_32F, 1.0 / 255);
    cv::cvtColor(colour, grey.rowRange(rows), cv::COLOR_RGB2GRAY);
  }
  return grey;
}

// Within one level of a plane everywhere. The grain and curvature of a real sky are more than that.
bool is_ramp(const cv::Mat1b& grey) {
  const uchar* row = grey[grey.rows / 2];
  for (int x = 2; x < grey.cols; ++x) {
    if (std::abs(row[x - 2] - 2 * row[x - 1] + row[x]) > 4) return false;  // Settles most photos.
  }
  const cv::Moments sums = cv::moments(grey);
  const double area = grey.size().area();
  const cv::Point2d centre((grey.cols - 1) / 2.0, (grey.rows - 1) / 2.0);
  const auto slope = [&](double moment, double middle) {  // By least squares.
    return (moment - middle * sums.m00) / (area * middle * (middle + 1) / 3);
  };
  const cv::Point2d gradient(slope(sums.m10, centre.x), slope(sums.m01, centre.y));
  for (int y = 0; y < grey.rows; ++y) {
    for (int x = 0; x < grey.cols; ++x) {
      const double plane = sums.m00 / area + gradient.dot(cv::Point2d(x, y) - centre);
      if (std::abs(grey(y, x) - plane) > 1) return false;
    }
  }
  return true;
}

// Flat but for noise. Smoothing removes noise, and leaves a faint texture or one small object.
bool is_blank(const cv::Mat& pixels) {
  const auto spread = [](const cv::Mat& image) {
    cv::Scalar mean;
    cv::Scalar deviation;
    cv::meanStdDev(image, mean, deviation);
    return deviation[0];
  };
  cv::Mat grey = pixels;
  if (pixels.channels() == 3) cv::cvtColor(pixels, grey, cv::COLOR_RGB2GRAY);
  if (spread(grey) > 4) return is_ramp(grey);
  const cv::Mat smooth = gaussian_blur(cv::Mat1f(grey), 1.5, cv::BORDER_REFLECT_101);
  return spread(smooth) < 1 && cv::norm(smooth - cv::mean(smooth), cv::NORM_INF) < 5;
}

// The frame keeps its area and follows the image's shape. Its corners are filled by mirroring: a
// plain fill would add four long edges, by which a classifier would know the copies.
cv::Mat3b rotated(const cv::Mat3b& rgb, int degrees) {
  const cv::Size2d size = rgb.size();
  const double cosine = std::abs(std::cos(degrees * CV_PI / 180));
  const double sine = std::abs(std::sin(degrees * CV_PI / 180));
  const cv::Size2d box(size.width * cosine + size.height * sine,
                       size.width * sine + size.height * cosine);
  const cv::Size frame = box * std::sqrt(size.area() / box.area());
  const cv::Point2d middle((size.width - 1) / 2, (size.height - 1) / 2);
  cv::Matx23d turn = cv::getRotationMatrix2D(middle, degrees, 1);
  turn(0, 2) += (frame.width - size.width) / 2;
  turn(1, 2) += (frame.height - size.height) / 2;
  cv::Mat3b result;
  cv::warpAffine(rgb, result, turn, frame, cv::INTER_CUBIC, cv::BORDER_REFLECT_101);
  return result;
}

std::vector<cv::Mat3b> copies_of(const cv::Mat3b& rgb, const std::string& augment) {
  std::vector<cv::Mat3b> copies;
  if (augment == "mirror" || augment == "flips") cv::flip(rgb, copies.emplace_back(), 1);
  if (augment == "flips") {
    for (const int axes : {0, -1}) cv::flip(rgb, copies.emplace_back(), axes);
  }
  if (augment == "rotations") {
    for (int degrees = 30; degrees < 360; degrees += 30) copies.push_back(rotated(rgb, degrees));
  }
  return copies;
}

std::vector<LocalFeatures> features_by_channel(const cv::Mat1f& grey,
                                               const FeatureOptions& options) {
  std::vector<LocalFeatures> channels;
  for (const std::string& kind : options.kinds) {
    if (kind == "geometric-blur") {
      std::ranges::move(geometric_blur(grey, options.keypoints, options.radii),
                        std::back_inserter(channels));
    } else if (kind == "sift") {
      channels.push_back(keypoint_sift(grey));
    } else {
      for (size_t k = 0; k < options.bins.size(); ++k) {
        channels.push_back(dense_sift(grey, options.bins[k], options.steps[k]));
      }
    }
  }
  return channels;
}

FeatureSets describe(const cv::Mat3b& rgb, const FeatureOptions& options) {
  const std::vector<LocalFeatures> by_channel = features_by_channel(luma(rgb), options);
  Index dimension = 0;
  std::vector<cv::KeyPoint> points;
  for (const LocalFeatures& features : by_channel) {
    dimension = std::max<Index>(dimension, features.descriptors.cols);
    points.insert(points.end(), features.points.begin(), features.points.end());
  }
  Matrix<std::uint8_t> rows(std::ssize(points), dimension);
  std::vector<std::int32_t> channels;
  for (std::int32_t channel = 0; channel < std::ssize(by_channel); ++channel) {
    const cv::Mat1b& descriptors = by_channel[channel].descriptors;
    for (int i = 0; i < descriptors.rows; ++i) {
      std::copy_n(descriptors[i], descriptors.cols, &rows(std::ssize(channels), 0));
      channels.push_back(channel);
    }
  }
  std::vector<float> positions;
  positions.reserve(2 * points.size());
  for (const cv::KeyPoint& point : points)
    positions.insert(positions.end(), {point.pt.x, point.pt.y});

  FeatureSets set = FeatureSets::of(Array(std::move(rows.values)), dimension,
                                    std::vector<Index>{0, std::ssize(points)});
  set.positions = std::move(positions);
  set.sizes = std::vector{static_cast<float>(rgb.cols), static_cast<float>(rgb.rows)};
  set.channels = std::move(channels);
  if (options.colours) set.colours = colours_around(rgb, points);
  return set;
}

// The image at its working size, and what its sides were multiplied by.
std::pair<cv::Mat3b, double> working_image(const std::filesystem::path& file,
                                           const FeatureOptions& options) {
  const auto scale_for = [&](cv::Size size) {
    const double scale = std::sqrt(static_cast<double>(options.pixels) / size.area());
    return options.enlarge ? scale : std::min(scale, 1.0);
  };
  const Decoded image = decode(file, scale_for);
  const auto [width, height] = image.file_size;
  const double scale = scale_for(image.file_size);
  const int side = std::min(width, height);
  require<NoFeatures>(side >= least_side_in_file && cvRound(side * scale) >= least_side_resized,
                      "too small or thin to describe: ", width, " x ", height, " pixels");
  const cv::Mat3b rgb = resized(image, scale);
  // Enlarging smears noise into what looks like texture.
  require<NoFeatures>(!is_blank(scale < 1 ? cv::Mat(rgb) : image.pixels),
                      "no features: the image is blank");
  return {rgb, scale};
}

}  // namespace

Matrix<std::uint8_t> pixels_of_file(const std::filesystem::path& file,
                                    const FeatureOptions& options) {
  const cv::Mat3b rgb = working_image(file, options).first;
  Matrix<std::uint8_t> pixels(rgb.rows, 3 * rgb.cols);
  rgb.copyTo(cv::Mat(rgb.size(), rgb.type(), pixels.values.data()));
  return pixels;
}

double extract_file(const std::filesystem::path& file, const FeatureOptions& options,
                    std::vector<FeatureSets>& sets) {
  const auto [rgb, scale] = working_image(file, options);
  sets.push_back(describe(rgb, options));
  require<NoFeatures>(sets.back().row_count() > 0, "no features: ", joined(options.kinds),
                      " finds no keypoints in its ", rgb.cols, " x ", rgb.rows, " pixels");
  for (const cv::Mat3b& copy : copies_of(rgb, options.augment)) {
    if (FeatureSets set = describe(copy, options); set.row_count() > 0)
      sets.push_back(std::move(set));
  }
  return scale;
}

}  // namespace relspace
