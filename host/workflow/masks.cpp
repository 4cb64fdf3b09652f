#include "host/workflow/masks.hpp"

#include "host/features/decode.hpp"
#include "host/features/thread_memory.hpp"
#include "host/io/image_files.hpp"
#include "host/learn/roc_counts.hpp"

namespace relspace {
namespace {

namespace fs = std::filesystem;

void check_shape(const Matrix<std::uint8_t>& mask, const DetectorOutcome& outcome) {
  constexpr double most_distortion = 1.1;
  const Inspection& image = outcome.inspection;
  const double ratio = (1.0 * mask.columns * image.height) / (1.0 * mask.rows * image.width);
  require(std::max(ratio, 1 / ratio) <= most_distortion, outcome.mask.string(), " is ",
          mask.columns, " x ", mask.rows, " pixels, but ", image.name, " has the shape of ",
          image.width, " x ", image.height);
}

}  // namespace

MaskFolder::MaskFolder(fs::path folder) : folder_(std::move(folder)) {
  std::error_code ignored;
  require(fs::is_directory(folder_, ignored), folder_.string(), ": is not a folder of masks");
}

fs::path MaskFolder::mask_of(const std::string& name) {
  const fs::path own = folder_ / fs::path(name).relative_path();
  const auto [entry, is_new] = by_folder_and_stem_.try_emplace(own.parent_path());
  auto& by_stem = entry->second;
  if (std::error_code absent; is_new) {
    for (const fs::path& file : fs::directory_iterator(entry->first, absent)) {
      if (!has_image_extension(file)) continue;
      fs::path& kept = by_stem[file.stem()];
      if (kept.empty() || file < kept) kept = file;
    }
  }
  const std::string stem = has_image_extension(own) ? own.stem() : own.filename();
  for (const std::string& candidate : {stem + "_mask", stem}) {
    if (by_stem.contains(candidate)) return by_stem.at(candidate);
  }
  throw Error(text(name, " is defective, but has no mask such as ",
                   (entry->first / (stem + ".png")).string()));
}

Matrix<std::uint8_t> read_mask(const fs::path& path, DecodingBudget& budget) try {
  const PixelArray pixels = decode(path, [](Index, Index) { return 1.0; }, budget).pixels;
  const auto* bytes = static_cast<const std::uint8_t*>(pixels.data);
  Matrix<std::uint8_t> mask(pixels.height, pixels.width);
  for (Index y = 0; y < mask.rows; ++y) {
    std::uint8_t* row = mask.values.data() + y * mask.columns;
    for (Index c = 0; c < pixels.channels; ++c) {
      const std::uint8_t* from = bytes + y * pixels.row_stride + c * pixels.channel_stride;
      for (Index x = 0; x < mask.columns; ++x)
        row[x] = std::max(row[x], from[x * pixels.column_stride]);
    }
  }
  const int half = std::ranges::max(mask.values) / 2;
  for (std::uint8_t& value : mask.values) value = value > half ? 1 : 0;
  return mask;
} catch (const ImageError& error) {
  throw Error(text(path.string(), ": ", error.what()));
}

std::optional<double> pixel_roc_area(std::span<const DetectorOutcome> outcomes, const Job& job) {
  constexpr Index bytes_a_pixel = 12;  // The map, and the mask as it is decoded.
  Index largest = 0;
  for (const DetectorOutcome& outcome : outcomes) {
    require(!outcome.inspection.cells.empty(),
            "masks need maps, but the features have no positions");
    largest = std::max(largest, outcome.inspection.width * outcome.inspection.height);
  }
  const Timed timed(job, "masks", On::host);
  Stage stage(job, "Comparing maps with masks", std::ssize(outcomes));
  DecodingBudget budget(job);
  RocCounts all;
  std::mutex mutex;
  with_threads_that_fit(job, largest * bytes_a_pixel, 0, [&] {
    parallel_for(std::ssize(outcomes), [&](Index i) {
      const DetectorOutcome& outcome = outcomes[i];
      Matrix<std::uint8_t> mask(1, 1);
      if (!outcome.mask.empty()) check_shape(mask = read_mask(outcome.mask, budget), outcome);
      RocCounts own;
      own.add(outcome.inspection.map(), mask);
      stage.advance();
      const std::scoped_lock lock(mutex);
      all += own;
    });
  });
  return all.roc_area();
}

}  // namespace relspace
