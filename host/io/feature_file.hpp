// Feature sets on disk: a NumPy .npz. docs/files.md lists its arrays.
#pragma once

#include <relspace/dataset.hpp>

#include "host/runtime/spill_buffer.hpp"

namespace relspace {

inline constexpr Index max_sets = 50'000'000;

// The sets are checked, and each Error names the file.
Dataset read_feature_file(const std::filesystem::path& path, const MemoryBudget& budget = {});

// `comment` ends the file, and is no part of its content.
void write_feature_file(const Dataset& data, const std::filesystem::path& path,
                        const std::string& comment = "");

}  // namespace relspace
