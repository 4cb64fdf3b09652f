// Tables of text, as spreadsheets save them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace relspace {

// Without a byte-order mark. Spreadsheets' "Unicode text" is UTF-16 with one, and becomes UTF-8.
std::string read_table_text(const std::filesystem::path& path);

// A cell as UTF-8. Excel's plain "CSV" is Windows-1252 in western countries.
std::string decoded(const std::string& cell);

// Trimmed cells, without the empty ones at the end.
using Row = std::vector<std::string>;

inline std::string cell_of(const Row& row, size_t column) {
  return column < row.size() ? row[column] : "";
}

struct Table {
  std::vector<Row> rows;  // Empty ones too, so that they are numbered as in a spreadsheet.
  bool complete = false;  // Else the last row has a stray quote.
};

Table parse_table(std::string_view content, char delimiter);

}  // namespace relspace
