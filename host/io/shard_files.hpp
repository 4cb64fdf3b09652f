// What a shard wrote: its share of the output, in that output's own format, and then a mark:
//   # relspace shard I/N of FORMAT JOB
// NumPy ignores it after an array's values, a zip holds it as its comment, and JSON as a string.
#pragma once

#include <relspace/shards.hpp>

#include "host/runtime/file_version.hpp"

namespace relspace {

struct ShardFile {
  std::filesystem::path path;
  Shard shard;
  Shard::Format format = Shard::Format::lines;
  Index length = 0;  // Of what comes before the mark.
  FileVersion version;
};

// In order. They are checked to be all the shards of one job, once each.
std::vector<ShardFile> read_shard_files(std::span<const std::filesystem::path> paths);

}  // namespace relspace
