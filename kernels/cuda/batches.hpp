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
  // Whether it must be waited for, batch by batch, even if all its arrays lie on the GPU.
  bool blocking = false;
};

// The GPUs of one back end.
struct GpuGroup {
  std::vector<std::shared_ptr<Gpu>> all;  // By ascending number.
  cudaStream_t callers_stream = nullptr;

  // Calls `use` with the first GPU's queue. Several threads take turns.
  void enqueue(const std::function<void(Stream&)>& use) const;

  // Waits for the caller's stream and for the GPU's queue.
  void wait_for_inputs(Gpu& gpu) const;

  // Work whose arrays all lie on the first GPU joins its queue. Other work starts when its inputs
  // are ready, and returns when its results are complete.
  void run(const Work& work) const;
  // Calls `use` with the lasting stream of each GPU that would take part in work on `array`.
  void on_each(const void* array, const std::function<void(Stream&)>& use) const;
};

}  // namespace relspace::cuda
