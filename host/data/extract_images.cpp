#include "host/data/extract_images.hpp"

#include "host/features/extract.hpp"
#include "host/runtime/sets_builder.hpp"
#include "host/runtime/work_dir.hpp"

namespace relspace {
namespace {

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

class ImageExtractor {
 public:
  ImageExtractor(const Extraction& extraction, const Job& job)
      : options_(extraction.options()),
        settings_(Digest::of(extraction.settings())),
        kept_(job, "features") {}

  ExtractedImage extract(const std::filesystem::path& image) const {
    const std::optional<Digest> key = key_of(image);
    if (!key) return extract_image(image, options_);
    if (const WorkDir::Piece piece = kept_.find(*key); !piece.empty()) return image_from(piece);
    ExtractedImage extracted = extract_image(image, options_);
    if (key_of(image) == key) keep(kept_, *key, extracted);  // Else it changed meanwhile.
    return extracted;
  }

 private:
  std::optional<Digest> key_of(const std::filesystem::path& image) const try {
    if (!kept_) return std::nullopt;
    return Digest::of(settings_, File::read_only(image));
  } catch (const Error&) {
    return std::nullopt;  // extract_image says what is wrong with the file.
  }

  FeatureOptions options_;
  Digest settings_;
  WorkDir kept_;
};

struct Attempt {
  ExtractedImage image;
  Status status = Status::usable;
  std::string error;
};

Attempt attempt(const std::filesystem::path& file, const ImageExtractor& extractor) {
  try {
    return {extractor.extract(file)};
  } catch (const NoFeatures& error) {
    return {.status = Status::no_features, .error = error.what()};
  } catch (const ImageError& error) {
    return {.status = Status::unreadable, .error = error.what()};
  }
}

FeatureSets empty_set() {
  FeatureSets set{.dimension = 1, .offsets = std::vector<Index>{0, 0}};
  set.sizes = std::vector<float>{0, 0};
  return set;
}

// Enough images to keep the threads busy, if `bytes_each` of features leave room for them.
Index batch_size(Index bytes_each, const Job& job) {
  return std::clamp<Index>(job.array_budget().bytes / bytes_each, thread_count(),
                           64 * thread_count());
}

}  // namespace

Items extract_images(const Dataset& input, const Extraction& extraction, const Job& job) {
  const ImageExtractor extractor(extraction, job);
  Stage stage(job, "Extracting features", input.size());
  SetsBuilder sets(job.array_budget());
  std::vector<Attempt> outcomes;  // For each set, without it.
  std::vector<Index> parents;
  std::vector<std::uint8_t> copies;
  Index most_bytes = Index{4} << 20;
  for (Index item = 0; item < input.size();) {
    std::vector<Attempt> batch(std::min(batch_size(most_bytes, job), input.size() - item));
    parallel_for(std::ssize(batch), [&](Index i) {
      batch[i] = attempt(input.images[item + i], extractor);
      stage.advance();
    });
    for (Attempt& one : batch) {
      const FeatureSets part =
          one.status == Status::usable ? std::exchange(one.image.sets, {}) : empty_set();
      sets.append(part);
      most_bytes = std::max(most_bytes, part.descriptors.size());
      for (Index copy = 0; copy < part.size(); ++copy) {
        parents.push_back(item);
        copies.push_back(copy);
        outcomes.push_back(one);
      }
      ++item;
    }
  }
  Items items = Items::of(input, std::move(parents));
  items.features = std::move(sets).finish();
  items.extraction = extraction.settings();
  if (extraction.options().augment != "none") items.copies = std::move(copies);
  for (Index row = 0; row < items.size(); ++row) {
    items.statuses[row] = outcomes[row].status;
    items.errors[row] = outcomes[row].error;
    if (items.usable(row)) items.scales[row] = outcomes[row].image.scale;
  }
  return items;
}

}  // namespace relspace
