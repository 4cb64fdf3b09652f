// Bringing the caller's matrices to the GPU, and results back.
#pragma once

#include "kernels/cuda/gpu.hpp"

namespace relspace::cuda {

// `compact` is device memory without gaps, in rows or in columns. `other` lies anywhere, with any
// strides. For float, double and int32.
template <class T>
void copy_in(Stream& stream, MatrixView<T> compact, MatrixView<const T> other);
template <class T>
void copy_out(Stream& stream, MatrixView<T> other, MatrixView<const T> compact);

template <class T>
struct StreamMatrix {
  Buffer<void> owner;  // Null if the memory is the caller's.
  MatrixView<T> view;
};

template <class T>
StreamMatrix<T> new_matrix(Stream& stream, Index rows, Index columns, bool in_columns = false) {
  const Buffer<T> buffer = stream.allocate<T>(rows * columns);
  if (in_columns) return {buffer, {buffer.get(), rows, columns, 1, rows}};
  return {buffer, {buffer.get(), rows, columns}};
}

// The same shape, and rows or columns in one piece as in `model`.
template <class T>
StreamMatrix<std::remove_const_t<T>> new_matrix_like(Stream& stream, MatrixView<T> model) {
  return new_matrix<std::remove_const_t<T>>(stream, model.rows, model.columns,
                                            model.column_stride != 1 && model.row_stride == 1);
}

// The matrix itself if it is on the device, else a copy there.
template <class T>
StreamMatrix<const T> input(Stream& stream, MatrixView<const T> source) {
  if (on_device(source.data)) return {{}, source};
  const StreamMatrix<T> copy = new_matrix_like(stream, source);
  copy_in(stream, copy.view, source);
  return {copy.owner, copy.view};
}

// Where kernels write a result. A destination without data gives a view without data.
template <class T>
class Output : public StreamMatrix<T> {
 public:
  Output(Stream& stream, MatrixView<T> destination)
      : StreamMatrix<T>(destination.data == nullptr || on_device(destination.data)
                            ? StreamMatrix<T>{{}, destination}
                            : new_matrix_like(stream, destination)),
        lane_(stream),
        destination_(destination) {}

  void deliver() const {
    if (this->owner) copy_out<T>(lane_, destination_, this->view);
  }

 private:
  Stream& lane_;
  MatrixView<T> destination_;
};

}  // namespace relspace::cuda
