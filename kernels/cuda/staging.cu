#include "kernels/cuda/staging.hpp"

#include <cstring>

#include "kernels/cuda/launch.cuh"

namespace relspace::cuda {
namespace {

template <class T>
void copy_on_device(Stream& stream, MatrixView<T> to, MatrixView<const T> from) {
  for_each(stream, to.rows * to.columns, [=] __device__(Index i) {
    at(to, i / to.columns, i % to.columns) = at(from, i / to.columns, i % to.columns);
  });
}

template <class T>
void copy_on_host(MatrixView<T> to, MatrixView<const T> from) {
  for (Index r = 0; r < to.rows; ++r) {
    if (to.column_stride == 1 && from.column_stride == 1) {
      std::memcpy(&to(r, 0), &from(r, 0), to.columns * sizeof(T));
    } else {
      for (Index c = 0; c < to.columns; ++c) to(r, c) = from(r, c);
    }
  }
}

// Calls use(piece of `matrix`, its place in the compact copy, the pinned memory in its shape).
template <class T, class Use>
void in_pinned_pieces(Stream& stream, MatrixView<T> matrix, Use use) {
  using Value = std::remove_const_t<T>;
  constexpr Index capacity = Stream::pinned_bytes / sizeof(T);
  const Index height = std::max<Index>(1, capacity / matrix.columns);
  for (Index r = 0; r < matrix.rows; r += height) {
    for (Index c = 0; c < matrix.columns; c += capacity) {
      const auto piece = matrix.row_range(r, std::min(height, matrix.rows - r))
                             .column_range(c, std::min(capacity, matrix.columns - c));
      use(piece, r * matrix.columns + c,
          MatrixView<Value>{static_cast<Value*>(stream.pinned.get()), piece.rows, piece.columns});
    }
  }
}

}  // namespace

template <class T>
void copy_in(Stream& stream, MatrixView<T> compact, MatrixView<const T> other) {
  if (compact.empty()) return;
  if (compact.column_stride != 1) return copy_in(stream, compact.transposed(), other.transposed());
  if (on_device(other.data)) return copy_on_device(stream, compact, other);
  in_pinned_pieces(
      stream, other, [&](MatrixView<const T> piece, Index place, MatrixView<T> pinned) {
        copy_on_host(pinned, piece);
        stream.copy(compact.data + place, pinned.data, piece.rows * piece.columns * sizeof(T));
        stream.wait();
      });
}

template <class T>
void copy_out(Stream& stream, MatrixView<T> other, MatrixView<const T> compact) {
  if (compact.empty()) return;
  if (compact.column_stride != 1) return copy_out(stream, other.transposed(), compact.transposed());
  if (on_device(other.data)) return copy_on_device(stream, other, compact);
  in_pinned_pieces(stream, other, [&](MatrixView<T> piece, Index place, MatrixView<T> pinned) {
    stream.copy(pinned.data, compact.data + place, piece.rows * piece.columns * sizeof(T));
    stream.wait();
    copy_on_host<T>(piece, pinned);
  });
}

template void copy_in(Stream&, MatrixView<float>, MatrixView<const float>);
template void copy_in(Stream&, MatrixView<double>, MatrixView<const double>);
template void copy_in(Stream&, MatrixView<std::int32_t>, MatrixView<const std::int32_t>);
template void copy_out(Stream&, MatrixView<float>, MatrixView<const float>);
template void copy_out(Stream&, MatrixView<double>, MatrixView<const double>);
template void copy_out(Stream&, MatrixView<std::int32_t>, MatrixView<const std::int32_t>);

}  // namespace relspace::cuda
