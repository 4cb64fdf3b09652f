// Labels in a CSV file with paths, labels and optionally groups.
#pragma once

#include "host/io/table_layout.hpp"
#include "host/runtime/job.hpp"

namespace relspace {

// In the order of the rows. Names are the paths as written. A row without a label gets "".
Dataset read_label_table(const std::filesystem::path& path, const ReadOptions& options,
                         Labels labels, const Job& job);

}  // namespace relspace
