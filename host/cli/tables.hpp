// Rows of text, as CSV or in columns.
#pragma once

#include <string>
#include <vector>

namespace relspace::cli {

using Row = std::vector<std::string>;

// A name or label, with an apostrophe before it if a spreadsheet would run it as a formula.
std::string inert(const std::string& words);

// One line, quoted as RFC 4180 says.
std::string csv_line(const Row& fields);

// The first column is aligned left, and the others right. Control characters are escaped.
std::string in_columns(std::vector<Row> rows);

// Names or labels for people to read, with control characters escaped.
std::string listed(const std::vector<std::string>& names, const std::string& separator);

// 0.9412 as 94.12.
std::string percent(double share);

// Such as "95% interval 88.10 to 97.30".
std::string interval(double low, double high);

}  // namespace relspace::cli
