#include "host/io/label_table.hpp"

#include <csv.h>
#include <iconv.h>

#include <algorithm>
#include <optional>

#include "base/text.hpp"
#include "host/runtime/file.hpp"

namespace relspace {
namespace {

namespace fs = std::filesystem;

constexpr Index max_table_bytes = Index{1} << 30;

using Row = std::vector<std::string>;

// Nothing if `bytes` are not text in that encoding.
std::optional<std::string> to_utf8(std::string bytes, const char* encoding) {
  std::string converted(3 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = converted.data();
  size_t left = bytes.size();
  size_t budget = converted.size();
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", encoding),
                                                          iconv_close);
  iconv(converter.get(), &from, &left, &to, &budget);
  converted.resize(converted.size() - budget);
  return left == 0 ? std::optional(std::move(converted)) : std::nullopt;
}

// Without a byte-order mark. Spreadsheets' "Unicode text" is UTF-16 with one, and becomes UTF-8.
std::string read_text(const fs::path& path) {
  const File file = File::read_only(path);
  require(file.size() <= max_table_bytes, file.name(),
          ": is larger than the limit for a CSV file, ", max_table_bytes >> 30, " GiB");
  std::string bytes = file.read(0, max_table_bytes);
  if (bytes.starts_with("\xEF\xBB\xBF")) return bytes.substr(3);
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return bytes;
  std::optional<std::string> converted = to_utf8(std::move(bytes), "UTF-16");
  if (!converted) throw Error(file.name() + ": its UTF-16 text is damaged");
  return *std::move(converted);
}

// Without spaces at either end, also of the no-break kind that pasted text brings.
std::string trimmed(std::string_view cell) {
  for (size_t before = 0; before != cell.size();) {
    before = cell.size();
    for (const std::string_view space : {" ", "\t", "\r", "\n", "\xC2\xA0"}) {
      if (cell.starts_with(space)) cell.remove_prefix(space.size());
      if (cell.ends_with(space)) cell.remove_suffix(space.size());
    }
  }
  return std::string(cell);
}

// Excel's plain "CSV" is Windows-1252 in western countries.
std::string decoded(const std::string& cell) {
  const bool is_ascii = std::ranges::all_of(cell, [](unsigned char c) { return c < 128; });
  if (is_ascii || to_utf8(cell, "UTF-8")) return cell;
  return trimmed(to_utf8(cell, "WINDOWS-1252").value_or(cell));
}

struct Table {
  std::vector<Row> rows{1};  // Empty ones too, so that they are numbered as in a spreadsheet.
  bool complete = false;     // Else the last row has a stray quote.
  int last_line_end = 0;

  Table(std::string_view content, char delimiter) {
    const auto add_cell = [](void* cell, size_t size, void* self) {
      static_cast<Table*>(self)->rows.back().push_back(trimmed({static_cast<char*>(cell), size}));
    };
    const auto end_row = [](int line_end, void* self) {
      Table& table = *static_cast<Table*>(self);
      const bool after_return = std::exchange(table.last_line_end, line_end) == '\r';
      if (!(after_return && line_end == '\n' && table.rows.back().empty()))
        table.rows.emplace_back();
    };
    csv_parser parser{};
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&parser, delimiter);
    complete = csv_parse(&parser, content.data(), content.size(), add_cell, end_row, this) ==
                   content.size() &&
               csv_fini(&parser, add_cell, end_row, this) == 0;
    csv_free(&parser);
  }
};

Index count_named(const Row& row, const std::string& name) {
  return std::ranges::count(row, name, lower_case);
}

bool is_header(const Row& row) {
  return count_named(row, "path") > 0 && count_named(row, "label") > 0;
}

// The delimiter is the one that shows a header.
std::vector<Row> read_rows(const fs::path& path) {
  const std::string content = read_text(path);
  for (const char delimiter : {',', ';', '\t', '|'}) {
    Table table(content, delimiter);
    if (std::ranges::none_of(table.rows, is_header)) continue;
    require(table.complete, path.string(), ", row ", table.rows.size(),
            ": a quote is not closed, or stands in a cell that is not itself in quotes");
    return std::move(table.rows);
  }
  throw Error(path.string() +
              ": is neither a feature file nor a CSV file with the columns path and label");
}

struct Header {
  Row cells;

  // "" if the table or the row lacks that column.
  std::string cell(const Row& row, const std::string& column) const {
    const size_t at = std::ranges::find(cells, column, lower_case) - cells.begin();
    return at < std::min(cells.size(), row.size()) ? row[at] : "";
  }
};

// A table made on Windows has backslashes between folders.
fs::path image_path(const fs::path& folder, std::string name) {
  std::error_code absent;
  if (!fs::exists(folder / name, absent)) std::ranges::replace(name, '\\', '/');
  return folder / name;
}

// A file's name need not be UTF-8, so the bytes as they stand come first.
std::string image_name(const fs::path& folder, const std::string& cell) {
  const std::string name = decoded(cell);
  std::error_code absent;
  return name != cell && fs::exists(image_path(folder, cell), absent) ? cell : name;
}

void warn_of_similar_labels(const Dataset& data, const Job& job) {
  std::map<std::string, std::string> spellings;
  for (const std::string& label : data.labels) {
    std::string& known = spellings.try_emplace(lower_case(label), label).first->second;
    if (known.empty() || known == label) continue;
    job.warn(text(data.source, ": '", known, "' and '", label,
                  "' differ only in letter case, and are taken as two classes"));
    known.clear();
  }
}

}  // namespace

Dataset read_label_table(const fs::path& path, const Job& job) {
  const std::vector<Row> rows = read_rows(path);
  const auto header_row = std::ranges::find_if(rows, is_header);
  const Header header{*header_row};
  Dataset data{.source = path};
  for (const char* column : {"path", "label", "group"}) {
    require(count_named(header.cells, column) <= 1, data.source, ": two columns are called ",
            column);
  }
  std::map<fs::path, std::pair<Index, Index>> item_and_row_of;
  for (Index number = header_row - rows.begin() + 2; number <= std::ssize(rows); ++number) {
    Row row = rows[number - 1];
    while (!row.empty() && row.back().empty()) row.pop_back();
    const std::string name = image_name(path.parent_path(), header.cell(row, "path"));
    const std::string label = decoded(header.cell(row, "label"));
    const std::string group = decoded(header.cell(row, "group"));
    if ((name.empty() && label.empty()) || is_header(row)) continue;
    const std::string where = text(data.source, ", row ", number, ": ");
    require(row.size() <= header.cells.size(), where,
            "has more cells than the header; put a cell that holds the separator in quotes");
    require(!name.empty(), where, "the label '", label, "' has no path");

    const fs::path image = image_path(path.parent_path(), name);
    std::error_code absent;
    const fs::path real = fs::canonical(image, absent);
    const auto [first, is_new] =
        item_and_row_of.try_emplace(absent ? image : real, data.size(), number);
    if (!is_new) {
      const auto [item, first_row] = first->second;
      require(data.labels[item] == label, where, name, " is labelled '", label, "' here, but '",
              data.labels[item], "' in row ", first_row);
      require(data.groups[item] == group, where, name, " is in another group in row ", first_row);
      job.warn(text(where, name, " is also in row ", first_row, ", and is used once"));
      continue;
    }
    data.names.push_back(name);
    data.labels.push_back(label);
    data.groups.push_back(group);
    data.images.push_back(image);
  }
  require(data.size() > 0, data.source, ": lists no images");
  if (std::ranges::count(data.groups, "") == data.size()) data.groups.clear();
  warn_of_similar_labels(data, job);
  return data;
}

}  // namespace relspace
