#include "host/features/module/keypoints.hpp"

#include <opencv2/imgproc.hpp>

#include "host/features/module/geometric_blur.hpp"
#include "host/features/module/pictures.hpp"
#include "host/features/sift/sift.hpp"

namespace relspace {
namespace {

// The operation Luma rounds differently, and a last bit can change which keypoints are found.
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

void add_point(Keypoints& found, float x, float y, float patch_width) {
  found.positions.insert(found.positions.end(), {x, y});
  found.radii.push_back(cvRound(patch_width / 2));
}

Keypoints sift_keypoints(const cv::Mat1f& grey) {
  constexpr float patch_in_sigmas = 12;  // Four cells of three.
  cv::Mat1b bytes;
  grey.convertTo(bytes, CV_8U, 255);
  const std::vector<sift::Feature> features =
      sift::find_features({bytes.data, bytes.rows, bytes.cols}, cpu::supported_isas().front());
  Keypoints found{{std::ssize(features), std::ssize(sift::Feature().descriptor)}};
  for (Index i = 0; i < std::ssize(features); ++i) {
    std::ranges::copy(features[i].descriptor, found.descriptors.row(i).begin());
    add_point(found, features[i].x, features[i].y, patch_in_sigmas * features[i].sigma);
  }
  return found;
}

}  // namespace

std::vector<Keypoints> find_keypoints(const Matrix<std::uint8_t>& rgb, const std::string& kind,
                                      const FeatureOptions& options) {
  const cv::Mat1f grey = luma(mat_of(rgb));
  if (kind == "sift") return {sift_keypoints(grey)};
  std::vector<Keypoints> channels;
  for (const auto& [descriptors, points] : geometric_blur(grey, options.keypoints, options.radii)) {
    Keypoints& found = channels.emplace_back(Keypoints{{descriptors.rows, descriptors.cols}});
    for (int i = 0; i < descriptors.rows; ++i) {
      std::copy_n(descriptors[i], descriptors.cols, &found.descriptors(i, 0));
      add_point(found, points[i].pt.x, points[i].pt.y, points[i].size);
    }
  }
  return channels;
}

}  // namespace relspace
