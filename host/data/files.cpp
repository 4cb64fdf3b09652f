#include <relspace/shards.hpp>

#include "base/finite.hpp"
#include "host/io/feature_file.hpp"
#include "host/io/folders.hpp"
#include "host/io/image_files.hpp"
#include "host/io/label_table.hpp"
#include "host/io/zip.hpp"

namespace relspace {
namespace {

namespace fs = std::filesystem;

enum class Content { folder, features, table, image, unknown };

// The first bytes decide. The name only tells what a broken file was meant to be.
Content content_of(const fs::path& path) {
  std::error_code absent;
  if (fs::is_directory(path, absent)) return Content::folder;
  std::string start;
  try {
    start = File::read_only(path).read(0, signature_bytes);
  } catch (const Error&) {
    if (!has_image_extension(path) || fs::is_other(path, absent)) throw;
  }
  if (has_image_signature(start)) return Content::image;
  if (start.starts_with(zip_magic)) return Content::features;
  require(!start.starts_with(npy_magic), path.string(),
          ": is a single array; a feature file is a .npz with descriptors and offsets");
  const std::string extension = lower_case(path.extension());
  if (extension == ".npz") return Content::features;
  if (extension == ".csv" || extension == ".tsv") return Content::table;
  return has_image_extension(path) ? Content::image : Content::unknown;
}

Dataset without_unlabelled(Dataset data, const Job& job) {
  std::vector<Index> labelled;
  std::vector<std::string> others;
  for (Index item = 0; item < std::ssize(data.labels); ++item) {
    if (data.labels[item].empty()) {
      others.push_back(data.names[item]);
    } else {
      labelled.push_back(item);
    }
  }
  if (others.empty()) return data;
  require(!labelled.empty(), data.source, ": every label is empty");
  constexpr size_t most_named = 20;
  const size_t count = others.size();
  others.resize(std::min(count, most_named));
  job.warn(text(data.source, ": left out for being in no class: ", joined(others),
                count > most_named ? text(" and ", count - most_named, " more") : ""));
  return data.select(labelled);
}

}  // namespace

Dataset read_data(const fs::path& path, const Execution& execution) {
  return run_job(execution, [&](const Job& job) {
    const Timed timed(job, "files", On::host);
    switch (content_of(path)) {
      case Content::folder:
        return without_unlabelled(read_class_folders(path, job), job);
      case Content::features:
        return without_unlabelled(read_feature_file(path, job.array_budget()), job);
      case Content::image:
        throw Error(
            path.string() +
            ": labelled data is a folder of classes, a feature file or a CSV, not an image");
      default:
        return without_unlabelled(read_label_table(path, job), job);
    }
  });
}

Dataset read_input(const fs::path& path, const Execution& execution) {
  return run_job(execution, [&](const Job& job) {
    const Timed timed(job, "files", On::host);
    switch (content_of(path)) {
      case Content::folder:
        return read_image_folder(path, job);
      case Content::features:
        return read_feature_file(path, job.array_budget());
      case Content::table:
        return read_label_table(path, job);
      default:
        return Dataset{.source = path, .names = {path}, .images = {path}};
    }
  });
}

void write_features(const Dataset& data, const fs::path& path) { write_features(data, path, {}); }

void write_features(const Dataset& data, const fs::path& path, const Shard& shard) {
  require<UsageError>(data.images.empty(), data.source,
                      " holds images; extract their features first");
  data.features.check_shapes(data.source);
  check_finite(data.features, data.source, hand_back);
  for (const size_t count :
       {data.names.size(), data.labels.size(), data.groups.size(), data.copies.size()}) {
    require<UsageError>(count == 0 || std::cmp_equal(count, data.features.size()), data.source,
                        ": ", count, " names, labels or groups were given for ",
                        data.features.size(), " sets");
  }
  write_feature_file(data, path, shard.mark(Shard::Format::features));
}

}  // namespace relspace
