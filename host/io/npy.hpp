// NumPy's .npy format, as described in numpy.lib.format. Nothing is ever unpickled.
#pragma once

#include "base/named_arrays.hpp"
#include "host/runtime/output_file.hpp"
#include "host/runtime/spill_buffer.hpp"

namespace relspace {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr Index max_array_bytes = Index{1} << 42;
inline constexpr Index max_npy_header_bytes = 1 << 16;

struct NpyHeader {
  char kind = 'f';  // As StoredArray's.
  Index item_size = 4;
  std::vector<Index> shape;
  bool big_endian = false;
  bool fortran_order = false;
  Index length = 0;  // Of the header itself; the values follow.

  // `start` is the file's first max_npy_header_bytes, or all if fewer. The header must account for
  // exactly `file_size` bytes. Each Error starts with `what`.
  static NpyHeader parse(std::string_view start, Index file_size, const std::string& what);

  // The array whose values the file holds as `stored`. Copies only to reorder bytes.
  StoredArray decode(const Array<std::byte>& stored, const MemoryBudget& budget) const;
};

// What precedes the values of such an array; its length is a multiple of 64.
std::string npy_header(char kind, Index item_size, const std::vector<Index>& shape,
                       bool fortran_order = false);

// As Python writes it: "(3,)", "(3, 4)".
std::string shape_text(const std::vector<Index>& shape);

// The values are a copy, in memory or in a scratch file.
StoredArray read_npy(const std::filesystem::path& path, const MemoryBudget& budget = {});

// Writes an array block by block. The file appears at commit().
template <class T>
class NpyWriter {
 public:
  NpyWriter(const std::filesystem::path& path, const std::vector<Index>& shape,
            bool fortran_order = false)
      : file_(path) {
    for (const Index extent : shape) missing_ *= extent;
    file_.write(npy_header(StoredArray::kind_of<T>, sizeof(T), shape, fortran_order));
  }

  void write(std::span<const T> values) {
    file_.write(std::as_bytes(values));
    missing_ -= std::ssize(values);
  }
  // NumPy ignores a `trailer`.
  void commit(std::string_view trailer = "") {
    require(missing_ == 0, "the values written do not fill the array's shape");
    file_.write(trailer);
    file_.commit();
  }

 private:
  OutputFile file_;
  Index missing_ = 1;
};

}  // namespace relspace
