#include "host/io/csv.hpp"

#include <csv.h>
#include <iconv.h>

#include <algorithm>
#include <optional>

#include "base/text.hpp"
#include "host/io/unicode.hpp"
#include "host/runtime/file.hpp"

namespace relspace {
namespace {

constexpr Index max_table_bytes = Index{1} << 30;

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

}  // namespace

std::string read_table_text(const std::filesystem::path& path) {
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

std::string decoded(const std::string& cell) {
  const bool is_ascii = std::ranges::all_of(cell, [](unsigned char c) { return c < 128; });
  if (is_ascii || to_utf8(cell, "UTF-8")) return cell;
  return trimmed(to_utf8(cell, "WINDOWS-1252").value_or(cell));
}

Table parse_table(std::string_view content, char delimiter) {
  struct Reader {
    std::vector<Row> rows{1};
    int last_line_end = 0;
  } reader;
  const auto add_cell = [](void* cell, size_t size, void* state) {
    static_cast<Reader*>(state)->rows.back().push_back(trimmed({static_cast<char*>(cell), size}));
  };
  const auto end_row = [](int line_end, void* state) {
    auto& [rows, last_line_end] = *static_cast<Reader*>(state);
    const bool after_return = std::exchange(last_line_end, line_end) == '\r';
    if (after_return && line_end == '\n' && rows.back().empty()) return;
    while (!rows.back().empty() && rows.back().back().empty()) rows.back().pop_back();
    if (rows.back() == Row{"```"}) rows.back().clear();  // It was copied from Markdown.
    rows.emplace_back();
  };
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
  csv_set_delim(&parser, delimiter);
  const bool complete = csv_parse(&parser, content.data(), content.size(), add_cell, end_row,
                                  &reader) == content.size() &&
                        csv_fini(&parser, add_cell, end_row, &reader) == 0;
  csv_free(&parser);
  return {std::move(reader.rows), complete};
}

}  // namespace relspace
