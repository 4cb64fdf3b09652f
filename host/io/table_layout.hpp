// Where in a label table the paths, labels and groups are.
#pragma once

#include <relspace/dataset.hpp>

#include <functional>

#include "host/io/csv.hpp"

namespace relspace {

enum class Labels { needed, optional };

struct TableLayout {
  char delimiter = ',';
  size_t first_row = 0;  // Of the data.
  Row header;            // Empty if there is none.
  size_t width = 0;
  size_t path = 0;
  std::optional<size_t> label;
  std::optional<size_t> group;
  // In place of `label`: a column for each class, with 1 in that of the row's class and else 0.
  std::vector<size_t> one_hot;
};

// Whether a cell names a file that exists.
using NamesFile = std::function<bool(const std::string&)>;

// From the start of the table's `content`. Where the columns are in doubt, an Error lists them.
TableLayout find_layout(const std::filesystem::path& table, std::string_view content,
                        const Columns& chosen, Labels labels, const NamesFile& names_file);

}  // namespace relspace
