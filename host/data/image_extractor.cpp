#include "host/data/image_extractor.hpp"

#include "base/text.hpp"

namespace relspace {
namespace {

FeatureOptions options_of(const Settings& extraction) {
  require(!extraction.empty(),
          "the model was trained on descriptors from elsewhere, so it cannot describe images; "
          "give it a feature file");
  require(!extraction.contains("vocabulary"),
          "the model was trained on contextual descriptors; give it what `relspace extract "
          "--context` writes");
  require(extraction.contains("pixels"),
          "the model was trained on a network's features; give it what `relspace embed` writes, "
          "or use it through the Python package");
  SettingsReader reader(extraction);
  return read_feature_options(reader, {});
}

void keep(const WorkDir& folder, const Digest& key, const ExtractedImage& image) {
  const FeatureSets& sets = image.sets;
  const std::vector<double> numbers{static_cast<double>(sets.dimension), image.scale};
  const auto bytes = [](const auto& array) { return std::as_bytes(std::span(array)); };
  folder.keep(key,
              {bytes(numbers), bytes(sets.descriptors), bytes(sets.offsets), bytes(sets.positions),
               bytes(sets.sizes), bytes(sets.channels), bytes(sets.colours)});
}

ExtractedImage image_from(const WorkDir::Piece& piece) {
  const Array<double> numbers = piece.at(0).as<double>();
  return {{Element::uint8, static_cast<Index>(numbers[0]), piece.at(1), piece.at(2).as<Index>(),
           piece.at(3).as<float>(), piece.at(4).as<float>(), piece.at(5).as<std::int32_t>(),
           piece.at(6).as<std::uint8_t>()},
          numbers[1]};
}

}  // namespace

ImageExtractor::ImageExtractor(const Settings& extraction, const Job& job)
    : options_(options_of(extraction)), settings_(Digest::of(extraction)), kept_(job, "features") {}

std::optional<Digest> ImageExtractor::key_of(const std::filesystem::path& image) const try {
  if (!kept_) return std::nullopt;
  return Digest::of(settings_, File::read_only(image));
} catch (const Error&) {
  return std::nullopt;  // extract_image says what is wrong with the file.
}

ExtractedImage ImageExtractor::describe(const std::filesystem::path& image) const {
  const std::optional<Digest> key = key_of(image);
  if (!key) return extract_image(image, options_);
  if (const WorkDir::Piece piece = kept_.find(*key); !piece.empty()) return image_from(piece);
  ExtractedImage described = extract_image(image, options_);
  if (key_of(image) == key) keep(kept_, *key, described);  // Else it changed meanwhile.
  return described;
}

}  // namespace relspace
