#include "host/io/shard_files.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "base/setting_values.hpp"
#include "host/runtime/digest.hpp"

namespace relspace {
namespace {

constexpr Index max_shards = 1'000'000;
constexpr std::string_view mark_start = "# relspace shard ";
constexpr std::array<std::string_view, 5> format_names{"features", "npy", "csv", "json", "lines"};

std::optional<Shard> shard_in(std::string_view words) {
  Shard shard{-1};
  const char* slash = std::from_chars(words.begin(), words.end(), shard.index).ptr;
  const bool valid = slash != words.end() && *slash == '/' &&
                     std::from_chars(slash + 1, words.end(), shard.count).ptr == words.end() &&
                     0 <= shard.index && shard.index < shard.count && shard.count <= max_shards;
  return valid ? std::optional(shard) : std::nullopt;
}

ShardFile read_shard_file(const std::filesystem::path& path) {
  constexpr Index longest_mark = 128;
  const FileVersion version(path);
  const File file = File::read_only(path);
  const std::string tail = file.read(std::max<Index>(file.size() - longest_mark, 0), longest_mark);
  const std::string refusal = file.name() + ": was not written with --shard, or is cut off";
  const size_t at = tail.rfind(mark_start);
  require(at != std::string::npos, refusal);
  std::string part, of, format_name, job;
  std::istringstream(tail.substr(at + mark_start.size())) >> part >> of >> format_name >> job;
  std::optional<Shard> shard = shard_in(part);
  const auto* name = std::ranges::find(format_names, format_name);
  require(shard && name != format_names.end(), refusal);
  shard->job = job.substr(0, Digest::hex_length);
  const auto format = static_cast<Shard::Format>(name - format_names.begin());
  const std::string mark = shard->mark(format);
  require(std::ssize(shard->job) == Digest::hex_length && tail.ends_with(mark), refusal);
  return {path, *shard, format, file.size() - std::ssize(mark), version};
}

}  // namespace

Shard Shard::parse(const std::string& words) {
  if (words.empty()) return {};
  std::optional<Shard> shard = shard_in(words);
  require<UsageError>(shard.has_value(), "a shard is I/N, with I from 0 to N - 1 and N at most ",
                      max_shards, ", not '", words, "'");
  shard->job = Digest::of(RELSPACE_VERSION).hex();
  return *shard;
}

void Shard::depends_on(const Settings& settings) {
  Settings canonical;
  for (const auto& [name, value] : settings) canonical[name] = canonical_setting(value);
  job = Digest::of(job, canonical).hex();
}

void Shard::depends_on_file(const std::filesystem::path& path) {
  if (*this) job = Digest::of(job, File::read_only(path)).hex();
}

std::string Shard::mark(Format format) const {
  if (!*this) return "";
  const std::string words =
      text(mark_start, index, "/", count, " of ", format_names[static_cast<int>(format)], " ", job);
  return format == Format::json ? text(R"(, "shard": ")", words, "\"}\n") : words + "\n";
}

std::vector<ShardFile> read_shard_files(std::span<const std::filesystem::path> paths) {
  require<UsageError>(!paths.empty(), "there are no shards to merge");
  const ShardFile first = read_shard_file(paths[0]);
  std::vector<ShardFile> files(first.shard.count);
  for (const std::filesystem::path& path : paths) {
    const ShardFile file = read_shard_file(path);
    const auto& [index, count, job] = file.shard;
    require(job == first.shard.job && file.format == first.format, first.path.string(), " and ",
            path.string(), " are shards of different jobs: their inputs or settings differ");
    require(count == first.shard.count, first.path.string(), " is one of ", first.shard.count,
            " shards, but ", path.string(), " is one of ", count);
    require(!files[index].shard, files[index].path.string(), " and ", path.string(),
            " are both shard ", index, "/", count, ": it is repeated");
    files[index] = file;
  }
  std::vector<Index> missing;
  for (Index index = 0; index < std::ssize(files); ++index) {
    if (!files[index].shard) missing.push_back(index);
  }
  require(missing.empty(), "of ", files.size(),
          " shards, these are missing: ", joined(missing, ","));
  return files;
}

}  // namespace relspace
