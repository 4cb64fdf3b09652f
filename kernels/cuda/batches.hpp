// Cutting a call's work into batches that fit, and sharing them out over the GPUs.
#pragma once

#include "kernels/cuda/gpu.hpp"

namespace relspace::cuda {

struct Range {
  Index first = 0;
  Index count = 1;
};

// A rectangle of independent pieces of work, such as pairs of sets.
struct Batch {
  Range rows;
  Range columns;
};

template <class T>
MatrixView<T> rows_of(MatrixView<T> matrix, Range rows) {
  return matrix.row_range(rows.first, rows.count);
}

// A matrix without data stays so.
template <class T>
MatrixView<T> block_of(MatrixView<T> matrix, const Batch& batch) {
  if (matrix.data == nullptr) return {};
  return rows_of(matrix, batch.rows).column_range(batch.columns.first, batch.columns.count);
}

// No result may depend on how its work is cut.
struct Work {
  Batch whole;
  // Where the call's arrays start. If one lies on a GPU, that GPU does all the work.
  std::vector<const void*> arrays;
  // The device memory that a batch needs, roughly.
  std::function<Index(const Batch&)> bytes;
  // After OutOfMemory, it is called again for each half of the batch.
  std::function<void(Stream&, const Batch&)> run;
};

// The GPUs of one back end.
struct GpuGroup {
  std::vector<std::shared_ptr<Gpu>> all;  // By ascending number.
  cudaStream_t callers_stream = nullptr;

  // Starts when the caller's stream is idle, and returns when the results are complete.
  void run(const Work& work) const;
  // Calls `use` with the lasting stream of each GPU that would take part in work on `array`.
  void on_each(const void* array, const std::function<void(Stream&)>& use) const;
};

}  // namespace relspace::cuda
