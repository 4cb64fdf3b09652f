#include "host/io/feature_file.hpp"
#include "host/io/npy.hpp"
#include "host/io/shard_files.hpp"
#include "host/runtime/job.hpp"
#include "host/runtime/sets_builder.hpp"

namespace relspace {
namespace {

namespace fs = std::filesystem;
using Shards = std::vector<ShardFile>;

// Copies bytes [first, end) of a shard.
void copy(const ShardFile& shard, Index first, Index end, OutputFile& output) {
  constexpr Index step = Index{4} << 20;
  const File file = File::read_only(shard.path);
  for (; first < end; first += step) output.write(file.read(first, std::min(step, end - first)));
  shard.version.require_unchanged();
}

void merge_features(const Shards& shards, const fs::path& path, const Job& job, Stage& stage) {
  SetsBuilder sets(job.array_budget());
  std::vector<Dataset> parts;
  for (const ShardFile& shard : shards) {
    Dataset part = read_feature_file(shard.path, job.array_budget());
    shard.version.require_unchanged();
    stage.advance();
    if (part.size() == 0) continue;
    sets.append(std::exchange(part.features, {}));
    parts.push_back(std::move(part));
  }
  require(!parts.empty(), "no shard holds any set");
  Dataset all = concatenate(parts);
  all.features = std::move(sets).finish();
  write_feature_file(all, path);
}

void merge_arrays(const Shards& shards, OutputFile& output, Stage& stage) {
  std::vector<NpyHeader> headers;
  std::vector<Index> shape;
  for (const ShardFile& shard : shards) {
    const std::string start = File::read_only(shard.path).read(0, max_npy_header_bytes);
    const NpyHeader& header =
        headers.emplace_back(NpyHeader::parse(start, shard.length, shard.path));
    require(!header.shape.empty(), shard.path.string(),
            ": its shape does not fit the other shards");
    // Shards follow one another along the axis that changes most slowly in the file.
    const size_t axis = header.fortran_order ? header.shape.size() - 1 : 0;
    std::vector<Index> before = header.shape;
    before[axis] = axis < shape.size() ? shape[axis] : 0;
    require(shape.empty() || before == shape, shard.path.string(),
            ": its shape does not fit the other shards");
    shape = before;
    shape[axis] += header.shape[axis];
  }
  output.write(npy_header(headers[0].kind, headers[0].item_size, shape, headers[0].fortran_order));
  for (size_t i = 0; i < shards.size(); ++i, stage.advance()) {
    copy(shards[i], headers[i].length, shards[i].length, output);
  }
}

void merge_lines(const Shards& shards, OutputFile& output, Stage& stage) {
  for (const ShardFile& shard : shards) {
    const bool repeats_header = shard.format == Shard::Format::csv && shard.shard.index > 0;
    const size_t header_end =
        repeats_header ? File::read_only(shard.path).read(0, 1 << 24).find('\n') + 1 : 0;
    copy(shard, static_cast<Index>(header_end), shard.length, output);
    stage.advance();
  }
}

// Each list is "[]\n", or "[" and its items and "\n]\n".
void merge_json_lists(const Shards& shards, OutputFile& output, Stage& stage) {
  bool any = false;
  for (const ShardFile& shard : shards) {
    const Index first = std::ssize(Shard::json_start) + 1;
    const Index end = shard.length - 3;
    stage.advance();
    if (end <= first) continue;
    output.write(std::exchange(any, true) ? "," : "[");
    copy(shard, first, end, output);
  }
  output.write(any ? "\n]\n" : "[]\n");
}

}  // namespace

void merge(std::span<const fs::path> paths, const fs::path& path, const Execution& execution) {
  run_job(execution, [&](const Job& job) {
    const Timed timed(job, "files", On::host);
    const Shards shards = read_shard_files(paths);
    Stage stage(job, "Merging", std::ssize(shards));
    const Shard::Format format = shards[0].format;
    if (format == Shard::Format::features) return merge_features(shards, path, job, stage);
    OutputFile output(path);
    const auto join = format == Shard::Format::npy    ? merge_arrays
                      : format == Shard::Format::json ? merge_json_lists
                                                      : merge_lines;
    join(shards, output, stage);
    output.commit();
  });
}

}  // namespace relspace
