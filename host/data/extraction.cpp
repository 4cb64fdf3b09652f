#include "host/data/extraction.hpp"

#include <algorithm>

#include "base/picked.hpp"
#include "base/random.hpp"
#include "base/sets_builder.hpp"
#include "base/text.hpp"
#include "host/data/image_extractor.hpp"

namespace relspace {
namespace {

struct Attempt {
  ExtractedImage image;
  std::string error;
  bool unreadable = false;
};

Attempt attempt(const std::filesystem::path& file, const ImageExtractor& describer) {
  try {
    return {describer.describe(file)};
  } catch (const NoFeatures& error) {
    return {.error = error.what()};
  } catch (const ImageError& error) {
    return {.error = error.what(), .unreadable = true};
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

Described extract_images(const Dataset& input, const Settings& extraction, const Job& job) {
  const ImageExtractor describer(extraction, job);
  Stage stage(job, "Describing images", input.size());
  Described all;
  SetsBuilder sets(job.array_budget());
  std::vector<Index> origins;
  std::vector<std::uint8_t> copies;
  Index most_bytes = Index{4} << 20;
  for (Index item = 0; item < input.size();) {
    std::vector<Attempt> batch(std::min(batch_size(most_bytes, job), input.size() - item));
    parallel_for(std::ssize(batch), [&](Index i) {
      batch[i] = attempt(input.images[item + i], describer);
      stage.advance();
    });
    for (const auto& [image, error, unreadable] : batch) {
      const FeatureSets part = error.empty() ? image.sets : empty_set();
      sets.append(part);
      most_bytes = std::max(most_bytes, part.descriptors.size());
      for (Index copy = 0; copy < part.size(); ++copy) {
        origins.push_back(item);
        copies.push_back(copy);
        all.errors.push_back(error);
        all.unreadable.push_back(unreadable);
        all.scales.push_back(error.empty() ? image.scale : 0);
      }
      ++item;
    }
  }
  all.data = input.select(origins);
  all.files = std::exchange(all.data.images, {});
  all.data.features = std::move(sets).finish();
  all.data.extraction = extraction;
  if (describer.options().augment != "none") all.data.copies = std::move(copies);
  return all;
}

}  // namespace

Described Described::select(std::span<const Index> sets) const {
  return {data.select(sets), picked(files, sets), picked(errors, sets), picked(unreadable, sets),
          picked(scales, sets)};
}

std::vector<Index> Described::originals() const {
  std::vector<Index> sets = first_indices(data.size());
  std::erase_if(sets, [&](Index set) { return is_copy(set); });
  return sets;
}

void check_dataset(const Dataset& data) {
  require(data.size() > 0, data.source, " holds no image and no set");
  const auto check_count = [&](const char* what, Index count, bool optional) {
    require(count == data.size() || (optional && count == 0), data.source, ": there are ", count,
            " ", what, " for ", data.size(), " items");
  };
  check_count("labels", std::ssize(data.labels), true);
  check_count("groups", std::ssize(data.groups), true);
  check_count("copies", std::ssize(data.copies), true);
  check_count("images", std::ssize(data.images), true);
  if (!data.images.empty()) return;
  data.features.check_shapes(data.source);
  check_count("sets", data.features.size(), false);
  data.features.check_finite(data.source);
}

Described describe(const Dataset& input, const Settings& extraction, const Job& job) {
  check_dataset(input);
  return describe_checked(input, extraction, job);
}

Described describe_checked(const Dataset& input, const Settings& extraction, const Job& job) {
  if (!input.images.empty()) return extract_images(input, extraction, job);
  const size_t count = input.size();
  Described all{input, std::vector<std::filesystem::path>(count), std::vector<std::string>(count),
                std::vector<bool>(count), std::vector<double>(count)};
  for (Index set = 0; set < input.size(); ++set) {
    if (input.features.row_count(set) == 0) all.errors[set] = "the set has no descriptors";
  }
  return all;
}

Described readable_items(const Described& all, const Job& job, bool may_be_none) {
  std::vector<Index> kept;
  std::vector<std::string> failures;
  for (Index set = 0; set < all.data.size(); ++set) {
    const std::string name = all.files[set].empty()
                                 ? text(all.data.source, ", set ", all.data.names[set])
                                 : all.files[set].string();
    if (all.unreadable[set]) {
      failures.push_back(text(name, ": ", all.errors[set]));
    } else {
      kept.push_back(set);
      if (!all.errors[set].empty()) job.warn(text(name, ": ", all.errors[set]));
    }
  }
  if (failures.empty()) return all;
  const bool can_go_on = may_be_none || !kept.empty();
  require(job.execution().skip_unreadable && can_go_on, "cannot read ", failures.size(),
          failures.size() == 1 ? " file" : " files",
          can_go_on ? " (--skip-unreadable goes on without)" : "", ":\n  ",
          joined(failures, "\n  "));
  for (const std::string& failure : failures) job.warn("skipped " + failure);
  return all.select(kept);
}

Described usable_items(const Described& all, const Job& job) {
  Described usable = readable_items(all, job);
  std::vector<Index> kept;
  for (Index set = 0; set < usable.data.size(); ++set) {
    if (usable.data.features.row_count(set) > 0) kept.push_back(set);
  }
  require(!kept.empty(), all.data.source, " holds nothing that has features");
  if (std::ssize(kept) < usable.data.size()) usable = usable.select(kept);
  FeatureSets& sets = usable.data.features;
  if (sets.element != Element::uint8) sets = sets.converted(Element::float32);
  return usable;
}

}  // namespace relspace
