// The host's part of extracting features: reading a batch of images.
#pragma once

#include "host/features/decode.hpp"

namespace relspace {

enum class Status {
  usable,
  no_features,  // An empty set, or an image that is too small or has no keypoints.
  blank,
  unreadable,
};

// What has become of an image so far.
struct ImageOutcome {
  Status status = Status::usable;
  std::string error;  // The status in words; empty if usable.
  double scale = 0;   // Its side after resizing, over its own side; 0 if not usable.
  ImageLevels levels;

  bool usable() const { return status == Status::usable; }
  static ImageOutcome blank() { return {Status::blank, "no features: the image is blank"}; }
};

// The size that images are brought to.
struct Sizing {
  Index area = 0;  // 0: their own.
  bool enlarge = true;

  double operator()(Index width, Index height) const;  // As a Scaling.
};

struct DecodedBatch {
  std::vector<ImageOutcome> outcomes;
  std::vector<DecodedImage> images;  // Without pixels for those that are not usable or not wanted.
  bool finds_blank = true;           // If not, a flat image has features as any other.

  Index size() const { return std::ssize(outcomes); }
  bool has_pixels(Index image) const { return images[image].pixels.data != nullptr; }
};

// Whether arrays on that GPU can be used in place.
bool lies_on(const Backend& backend, int gpu);

// Is called on any thread before an image is read. Says whether it is wanted.
using BeforeDecoding = std::function<bool(Index image)>;

// Decodes the first of `images` on all threads: at least one, and as many as make a batch on the
// job's device if each pixel at the final size leads to `bytes_a_pixel` more. It is the stage
// "decode".
DecodedBatch decode_batch(std::span<const Image> images, const Sizing& sizing,
                          const SampleRange& range, double bytes_a_pixel, const Job& job,
                          const BeforeDecoding& wanted = {});

}  // namespace relspace
