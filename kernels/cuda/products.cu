// Dense products. They do not go to cuBLAS, which orders its sums by the shapes that it is given:
// a model would then depend on the batches, and so on the memory limit and on the shards.
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/square_tile.cuh"
#include "kernels/cuda/staging.hpp"

namespace relspace::cuda {
namespace {

// Terms of a sum that are on the GPU at once.
constexpr Index terms_at_once = 4096;

template <class T>
__global__ void __launch_bounds__(default_threads, 2)
    multiply_tile(MatrixView<const T> a, MatrixView<const T> b_transposed, MatrixView<T> c, T scale,
                  T keep) {
  const Corner corner(c.columns);
  auto& slice = *shared_memory<Slice<T>>();
  T sum[4][4]{};
  for (Index first = 0; first < a.columns; first += slice_depth) {
    load_terms(slice.left, a, corner.row, first);
    load_terms(slice.right, b_transposed, corner.column, first);
    __syncthreads();
    slice.combine([&](int i, int j, int /*k*/, T x, T y) { sum[i][j] = fma(x, y, sum[i][j]); });
    __syncthreads();
  }
  for_each_owned([&](int i, int j) {
    const Index row = corner.row + owned_row(i);
    const Index column = corner.column + owned_column(j);
    if (row >= c.rows || column >= c.columns) return;
    at(c, row, column) = fma(scale, sum[i][j], keep == 0 ? 0 : keep * at(c, row, column));
  });
}

template <class T>
void multiply_batch(Stream& stream, MatrixView<const T> a, MatrixView<const T> b_transposed,
                    MatrixView<T> c, T scale, T keep) {
  const DeviceMatrix<T> sums = new_matrix_like(stream, c);
  if (keep != 0) copy_in<T>(stream, sums.view, c);
  for (Index first = 0; first == 0 || first < a.columns; first += terms_at_once) {
    const Index count = std::min(terms_at_once, a.columns - first);
    launch(stream, multiply_tile<T>, square_grid<T>(c.rows, c.columns),
           input(stream, a.column_range(first, count)).view,
           input(stream, b_transposed.column_range(first, count)).view, sums.view, scale,
           first == 0 ? keep : 1);
  }
  copy_out<T>(stream, c, sums.view);  // Last, so that a batch that fails has changed nothing.
}

template <class T>
void multiply_on(const GpuGroup& gpus, MatrixView<const T> a, MatrixView<const T> b,
                 MatrixView<T> c, T scale, T keep) {
  const auto bytes = [&](const Batch& batch) {
    const Index terms =
        (batch.rows.count + batch.columns.count) * std::min(terms_at_once, a.columns);
    return (terms + batch.rows.count * batch.columns.count) * Index{sizeof(T)};
  };
  const auto run = [&](Stream& stream, const Batch& batch) {
    multiply_batch(stream, rows_of(a, batch.rows), rows_of(b.transposed(), batch.columns),
                   block_of(c, batch), scale, keep);
  };
  const Batch whole{Range{0, c.rows}, Range{0, c.columns}};
  gpus.run(Work{whole, {a.data, b.data, c.data}, bytes, run});
}

class Products : public ProductKernels {
 public:
  explicit Products(GpuGroup gpus) : gpus_(std::move(gpus)) {}

 private:
  void multiply_floats(MatrixView<const float> a, MatrixView<const float> b, MatrixView<float> c,
                       float scale, float keep) const override {
    multiply_on(gpus_, a, b, c, scale, keep);
  }
  void multiply_doubles(MatrixView<const double> a, MatrixView<const double> b,
                        MatrixView<double> c, double scale, double keep) const override {
    multiply_on(gpus_, a, b, c, scale, keep);
  }

  GpuGroup gpus_;
};

}  // namespace

std::unique_ptr<ProductKernels> make_products(const GpuGroup& gpus) {
  return std::make_unique<Products>(gpus);
}

}  // namespace relspace::cuda
