#include "host/io/npy.hpp"

#include <bit>
#include <charconv>
#include <cstring>
#include <optional>

#include "host/runtime/file_version.hpp"

namespace relspace {
namespace {

static_assert(std::endian::native == std::endian::little);

// Reads the value of one key in the header, which is a Python dictionary.
class Field {
 public:
  Field(std::string_view header, std::string_view key) {
    const size_t at = header.find(key);
    if (at != std::string_view::npos) rest_ = header.substr(at + key.size());
    if (!(take_quote() && take(":"))) rest_ = {};
  }

  bool take(std::string_view word) {
    skip_spaces();
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  bool take_quote() { return take("'") || take("\""); }
  std::optional<char> take_one_of(std::string_view letters) {
    for (const char& letter : letters) {
      if (take({&letter, 1})) return letter;
    }
    return std::nullopt;
  }
  std::optional<Index> take_count() {
    skip_spaces();
    Index count = -1;
    const char* end = std::from_chars(rest_.begin(), rest_.end(), count).ptr;
    if (count < 0) return std::nullopt;
    rest_ = {end, rest_.end()};
    take("L");  // Python 2's long integers.
    return count;
  }

 private:
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  std::string_view rest_;
};

void parse_type(Field type, NpyHeader& header, const std::string& what) {
  const bool quoted = type.take_quote();
  header.big_endian = type.take_one_of("<>|=") == '>';
  require(!type.take("O"), what, " is an object (pickled) array, and those are never loaded; ",
          "save it as an array of numbers or of str");
  header.kind = type.take_one_of("fiubSU").value_or('?');
  const Index size = type.take_count().value_or(-1);
  const bool is_text = header.kind == 'S' || header.kind == 'U';
  const bool known_size =
      is_text ? 0 <= size && size <= 1 << 24
              : size == 2 || size == 4 || size == 8 || (size == 1 && header.kind != 'f');
  require(quoted && header.kind != '?' && known_size && type.take_quote(), what,
          " holds neither text nor integers or floats of at most 64 bits");
  header.item_size = header.kind == 'U' ? 4 * size : size;
}

std::optional<std::vector<Index>> parse_shape(Field field) {
  if (!field.take("(")) return std::nullopt;
  std::vector<Index> shape;
  while (const std::optional<Index> extent = field.take_count()) {
    shape.push_back(*extent);
    if (!field.take(",")) break;
  }
  return field.take(")") ? std::optional(shape) : std::nullopt;
}

// Zeros count as ones for the limit, so that no product of extents can overflow.
Index value_bytes(const NpyHeader& header, const std::string& what) {
  Index bound = std::max<Index>(header.item_size, 1);
  Index bytes = header.item_size;
  for (const Index extent : header.shape) {
    require(extent <= max_array_bytes / bound, what, " claims the shape ", shape_text(header.shape),
            ", but the limit for an array is ", max_array_bytes >> 40, " TiB");
    bound *= std::max<Index>(extent, 1);
    bytes *= extent;
  }
  return bytes;
}

}  // namespace

NpyHeader NpyHeader::parse(std::string_view start, Index file_size, const std::string& what) {
  require(start.size() >= 12 && start.starts_with(npy_magic), what, " is not a .npy array");
  const int version = static_cast<unsigned char>(start[6]);
  require(1 <= version && version <= 3, what, " has the unknown .npy version ", version);
  const Index prefix = version == 1 ? 10 : 12;
  std::uint32_t text_length = 0;
  std::memcpy(&text_length, &start[8], prefix - 8);

  NpyHeader header{.length = prefix + text_length};
  require(header.length <= std::ssize(start), what, " has a header that is cut off or too long");
  const std::string_view dictionary = start.substr(prefix, text_length);
  parse_type(Field(dictionary, "descr"), header, what);
  Field order(dictionary, "fortran_order");
  header.fortran_order = order.take("True");
  const auto shape = parse_shape(Field(dictionary, "shape"));
  require(shape && (header.fortran_order || order.take("False")), what, " has a damaged header");
  header.shape = *shape;
  require(!header.fortran_order || shape->size() <= 2, what, " has the shape ", shape_text(*shape),
          ", but in Fortran order at most two dimensions are read");
  const Index bytes = value_bytes(header, what);
  require(bytes == file_size - header.length, what, " is truncated or damaged: its shape ",
          shape_text(*shape), " takes ", bytes, " bytes, but it has ", file_size - header.length);
  return header;
}

StoredArray NpyHeader::decode(const Array<std::byte>& stored, const MemoryBudget& budget) const {
  const Index word = kind == 'U' ? 4 : kind == 'S' ? 1 : item_size;
  const bool swap = big_endian && word > 1;
  const bool transpose = fortran_order && shape.size() == 2;
  if (stored.empty() || !(swap || transpose)) return {kind, item_size, shape, stored};

  const Index count = stored.size() / item_size;
  const Index step = std::max<Index>((1 << 20) / item_size, 1);
  SpillBuffer values(budget, stored.size());
  std::vector<std::byte> block;
  for (Index first = 0; first < count; first += step) {
    block.resize(std::min(step, count - first) * item_size);
    for (Index at = 0, i = first; at < std::ssize(block); at += item_size, ++i) {
      const Index from = transpose ? i % shape[1] * shape[0] + i / shape[1] : i;
      std::memcpy(&block[at], &stored[from * item_size], item_size);
    }
    for (auto at = block.begin(); swap && at != block.end(); at += word)
      std::reverse(at, at + word);
    values.append(block);
  }
  return {kind, item_size, shape, std::move(values).finish()};
}

std::string shape_text(const std::vector<Index>& shape) {
  return text("(", joined(shape), shape.size() == 1 ? ",)" : ")");
}

std::string npy_header(char kind, Index item_size, const std::vector<Index>& shape,
                       bool fortran_order) {
  std::string dictionary = text("{'descr': '", item_size == 1 || kind == 'S' ? '|' : '<', kind,
                                kind == 'U' ? item_size / 4 : item_size,
                                "', 'fortran_order': ", fortran_order ? "True" : "False",
                                ", 'shape': ", shape_text(shape), ", }");
  constexpr size_t prefix = 10;
  dictionary.append(63 - (prefix + dictionary.size()) % 64, ' ').push_back('\n');
  return text(npy_magic, '\1', '\0', static_cast<char>(dictionary.size() % 256),
              static_cast<char>(dictionary.size() / 256), dictionary);
}

StoredArray read_npy(const std::filesystem::path& path, const MemoryBudget& budget) {
  const FileVersion version(path);
  const File file = File::read_only(path);
  const NpyHeader header =
      NpyHeader::parse(file.read(0, max_npy_header_bytes), version.size(), path);
  require(header.length % 16 == 0, file.name(), " has a header that is not padded");
  constexpr Index step = 1 << 20;
  SpillBuffer values(budget, version.size() - header.length);
  for (Index at = header.length; at < version.size(); at += step) {
    values.append(bytes_of(file.read(at, step)));
  }
  version.require_unchanged();
  return header.decode(std::move(values).finish(), budget);
}

}  // namespace relspace
