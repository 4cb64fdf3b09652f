// The built-in features, in two steps, so that the host can decode while a GPU works.
// No result depends on how the images are cut into batches, nor on the device.
#pragma once

#include <relspace/options.hpp>

#include "host/features/colours.hpp"
#include "host/features/dense_sift.hpp"
#include "host/features/working_images.hpp"
#include "kernels/device_sets.hpp"

namespace relspace {

struct ExtractedImage {
  ImageOutcome outcome;
  FeatureSets sets;  // If it is usable: its own, and then one for each augmented copy.
};

// What stands for an image that is not usable. It can be joined with any sets.
inline FeatureSets no_features() {
  return {.dimension = 1, .offsets = std::vector<Index>{0, 0}, .sizes = std::vector<float>{0, 0}};
}

struct ExtractedBatch {
  // For each image. A blank one still counts as usable here, and has a set like any other.
  std::vector<ImageOutcome> outcomes;
  DeviceMatrix<std::uint8_t> blank;  // (images, 1): 1 for a blank image, else 0.

  DeviceSets sets;             // Of each usable image, followed by its copies'. None is empty.
  std::vector<Index> parents;  // For each set, its image.
  DeviceMatrix<std::uint8_t> memory;  // `blank` and the arrays of `sets` lie in it.

  Index size() const { return std::ssize(outcomes); }
  // In one download. Blank images are marked. The sets share their memory.
  std::vector<ExtractedImage> download() const;
};

class BatchExtractor {
 public:
  // Refuses options by which not even one image fits the memory.
  BatchExtractor(FeatureOptions options, const Job& job);

  // The host's step. It reads the first of `images`: as many as make a batch, or none of none.
  DecodedBatch decode(std::span<const Image> images, const BeforeDecoding& wanted = {}) const;

  // The back end's step. It makes one upload, queues the operations, and neither waits nor
  // downloads, unless the host has to find keypoints for "geometric-blur" or "sift".
  ExtractedBatch enqueue(DecodedBatch batch) const;

  // Takes all the images through both steps, `most` or fewer at a time. `use` is given each batch
  // and the number of its first image. It calls `read_ahead` once it has queued its own operations,
  // and before it downloads.
  using BatchUse = std::function<void(Index first, const ExtractedBatch& batch,
                                      const std::function<void()>& read_ahead)>;
  void each_batch(std::span<const Image> images, Index most, const BatchUse& use,
                  const BeforeDecoding& wanted = {}) const;

 private:
  // For each pixel at the final size: the working image and its set, with their copies.
  double result_bytes_a_pixel() const;
  // What one thread takes besides, while it works on an image of so many pixels.
  Index working_bytes(Index pixels) const;
  void check_fits(Index pixels) const;
  ExtractedBatch enqueue_on_these_threads(DecodedBatch batch) const;

  FeatureOptions options_;
  const Job& job_;
  std::vector<Grid> grids_;
  std::optional<Colours> colours_;
};

// Is given each image's number and result, in order, on the calling thread.
using ExtractedSink = std::function<void(Index image, ExtractedImage)>;
// Is given the same before that, on any thread, and may change the result.
using AfterExtracting = std::function<void(Index image, ExtractedImage&)>;

// Brings the sets of all the images to the host. One that is not wanted is usable, and has no sets.
void extract_each(std::span<const Image> images, const FeatureOptions& options, const Job& job,
                  const ExtractedSink& sink, const BeforeDecoding& wanted = {},
                  const AfterExtracting& finish = {});

}  // namespace relspace
