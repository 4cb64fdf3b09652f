#include "host/cli/tables.hpp"

#include <algorithm>
#include <charconv>

#include "base/printable.hpp"

namespace relspace::cli {
namespace {

// In characters: UTF-8's continuation bytes are 10xxxxxx.
size_t width_of(const std::string& words) {
  return std::ranges::count_if(words, [](char byte) { return (byte & 0xc0) != 0x80; });
}

// Such as the label -1, which a spreadsheet reads as a number and does not run.
bool is_negative_number(const std::string& words) {
  double value = 0;
  const char* end = words.data() + words.size();
  return words.find_first_not_of("-.0123456789") == std::string::npos &&
         std::from_chars(words.data(), end, value).ptr == end;
}

}  // namespace

std::string inert(const std::string& words) {
  const size_t first = words.find_first_not_of(' ');
  const bool runs = first != std::string::npos && words.find_first_of("=+-@\t\r\n") == first;
  return runs && !is_negative_number(words) ? "'" + words : words;
}

std::string csv_line(const Row& fields) {
  Row quoted = fields;
  for (std::string& field : quoted) {
    // Semicolons and tabs too: some spreadsheets split at them, which could start a formula.
    if (field.find_first_of(",;\t\"\r\n") != std::string::npos) {
      field = text(std::quoted(field, '"', '"'));
    }
  }
  return joined(quoted, ",") + "\n";
}

std::string in_columns(std::vector<Row> rows) {
  std::vector<size_t> widths;
  for (Row& row : rows) {
    std::ranges::transform(row, row.begin(), printable);
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string table;
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - width_of(row[i]), ' ');
      line += i == 0 ? text(row[i], gap) : text("  ", gap, row[i]);
    }
    table += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return table;
}

std::string listed(const std::vector<std::string>& names, const std::string& separator) {
  std::vector<std::string> safe(names.size());
  std::ranges::transform(names, safe.begin(), printable);
  return joined(safe, separator);
}

std::string percent(double share) { return fixed(100 * share, 2); }

std::string interval(double low, double high) {
  return text("95% interval ", percent(low), " to ", percent(high));
}

}  // namespace relspace::cli
