// Labels in a CSV file with the columns path, label and optionally group, as spreadsheets save it.
#pragma once

#include <relspace/dataset.hpp>

#include "host/runtime/job.hpp"

namespace relspace {

// In the order of the rows. Names are the paths as written; they start from the file's folder.
Dataset read_label_table(const std::filesystem::path& path, const Job& job);

}  // namespace relspace
