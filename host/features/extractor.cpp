#include "host/features/extractor.hpp"

#include "host/features/options.hpp"

namespace relspace {
namespace {

class BuiltinExtractor : public Extractor {
 public:
  explicit BuiltinExtractor(const FeatureOptions& options) : extraction_(options) {}

  const FeatureOptions& options() const { return extraction_.options(); }
  Settings settings() const override { return extraction_.settings(); }

  FeatureSets extract(std::span<const PixelArray> arrays,
                      const Execution& execution) const override {
    for (size_t i = 0; i < arrays.size(); ++i) check_pixels(arrays[i], text("image ", i));
    const std::vector<Image> images(arrays.begin(), arrays.end());
    std::vector<FeatureSets> sets;
    run_job(execution, [&](const Job& job) {
      extract_each(images, extraction_.without_augmentation().options(), job,
                   [&](Index, ExtractedImage image) {
                     sets.push_back(image.outcome.usable() ? std::move(image.sets) : no_features());
                   });
    });
    return concatenate(sets);
  }

 private:
  Extraction extraction_;
};

// One set for each image that is not empty.
FeatureSets checked_sets(const Extractor& extractor, std::span<const Matrix<std::uint8_t>> images,
                         const Job& job) {
  std::vector<PixelArray> arrays;
  for (const Matrix<std::uint8_t>& rgb : images) {
    if (!rgb.empty()) arrays.push_back({rgb.values.data(), rgb.rows, rgb.columns / 3});
  }
  if (arrays.empty()) return {};
  const Timed timed(job, "extractor", On::host);
  // An extractor may start jobs of its own, whose stages are part of this one.
  Execution execution = job.execution();
  execution.timings = {};
  FeatureSets sets = extractor.extract(arrays, execution);
  const std::string what = "what the extractor returned";
  sets.check_shapes(what);
  require(sets.size() == std::ssize(arrays), "the extractor returned ", sets.size(), " sets for ",
          arrays.size(), " images");
  sets.check_finite(what);
  return sets;
}

}  // namespace

std::shared_ptr<const Extractor> make_extractor(const FeatureOptions& options) {
  return std::make_shared<const BuiltinExtractor>(options);
}

const FeatureOptions* builtin_options(const Extractor& extractor) {
  const auto* builtin = dynamic_cast<const BuiltinExtractor*>(&extractor);
  return builtin != nullptr ? &builtin->options() : nullptr;
}

Settings recorded_settings(const Extractor& extractor) {
  Settings settings = extractor.settings();
  require<UsageError>(settings.contains("features"),
                      "an extractor's settings must name its kind under \"features\"");
  return settings;
}

void extract_each(std::span<const Image> images, const Extractor& extractor, const Job& job,
                  const ExtractedSink& sink) {
  const Sizing sizing{extractor.area()};
  if (sizing.area != 0) FeatureOptions{.pixels = sizing.area}.validate();
  constexpr double bytes_a_pixel = 16;  // RGB twice, and a guess at its descriptors.
  for (Index done = 0; done < std::ssize(images);) {
    DecodedBatch batch = decode_batch(images.subspan(done), sizing, {}, bytes_a_pixel, job);
    const std::vector<Matrix<std::uint8_t>> rgb = rgb_images(batch, job);
    const FeatureSets sets = checked_sets(extractor, rgb, job);
    for (Index i = 0, set = 0; i < batch.size(); ++i) {
      ExtractedImage image{batch.outcomes[i]};
      if (!rgb[i].empty()) image.sets = sets.slice(set++, 1);
      if (image.outcome.levels.known()) image.sets.levels = std::vector{image.outcome.levels};
      if (!rgb[i].empty() && image.sets.row_count() == 0) {
        image = {{Status::no_features, "no features: the extractor finds none"}};
      }
      sink(done++, std::move(image));
    }
  }
}

}  // namespace relspace
