// Dense products, by cuBLAS.
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/blas.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/products.hpp"

namespace relspace::cuda {
namespace {

// cuBLAS chooses its kernel, and so the order of its sums, by the shapes, strides and alignment of
// the matrices. So transform_rows cuts the rows into panels that are alike in all three. A panel
// gives each multiprocessor this many rows, or fewer if they are long.
constexpr Index panel_rows_per_multiprocessor = 256;
constexpr Index most_panel_values = 1 << 24;
constexpr Index panel_alignment = 256;  // That of an allocation, in bytes.

template <class T>
bool is_panel(MatrixView<T> rows, Index height) {
  return rows.rows == height && rows.row_stride == rows.columns &&
         reinterpret_cast<std::uintptr_t>(rows.data) % panel_alignment == 0;
}

// Rows that `from` lacks become 0.
void copy_rows(Stream& stream, MatrixView<const float> from, MatrixView<float> to) {
  for_each(stream, to.rows * to.columns, [=] __device__(Index n) {
    const Index i = n / to.columns;
    to(i, n % to.columns) = i < from.rows ? from(i, n % to.columns) : 0;
  });
}

template <class T>
void queue_product(Stream& stream, const Product<T>& product) {
  if (product.c.empty() || product.count == 0) return;
  if (product.a.columns > 0) return multiply(stream, product);
  const MatrixView<T> c = product.c;
  for_each(stream, product.count * c.rows * c.columns, [=] __device__(Index n) {
    T* value = &c(n / c.columns % c.rows, n % c.columns) + n / c.columns / c.rows * product.c_step;
    *value = product.keep == 0 ? 0 : product.keep * *value;
  });
}

template <class T>
double seconds_for(const Stream& stream, Index multiply_adds) {
  const Tuning& tuning = stream.gpu->tuning;
  return static_cast<double>(multiply_adds) /
         (sizeof(T) == sizeof(float) ? tuning.float_steps : tuning.double_steps);
}

template <class T>
void queue_in_short_launches(Stream& stream, const Product<T>& whole) {
  const double seconds =
      seconds_for<T>(stream, whole.count * whole.c.columns * (whole.a.columns + 1));
  stream.in_short_launches(whole.c.rows, seconds, [&](Index first, Index count) {
    Product<T> part = whole;
    part.a = whole.a.row_range(first, count);
    part.c = whole.c.row_range(first, count);
    queue_product(stream, part);
  });
}

template <class T>
void queue_gram(Stream& stream, MatrixView<const T> rows, T scale, MatrixView<T> sum) {
  stream.in_short_launches(rows.columns, seconds_for<T>(stream, rows.rows * rows.rows / 2),
                           [&](Index first, Index count) {
                             add_lower_gram(stream, rows.column_range(first, count), scale, sum);
                           });
}

class Products : public ProductKernels {
 public:
  explicit Products(GpuGroup gpus) : gpus_(std::move(gpus)) {}

  void run(const Product<float>& product) const override {
    gpus_.enqueue([&](Stream& stream) { queue_in_short_launches(stream, product); });
  }
  void run(const Product<double>& product) const override {
    gpus_.enqueue([&](Stream& stream) { queue_in_short_launches(stream, product); });
  }

  void transform_rows(MatrixView<const float> a, MatrixView<const float> b,
                      MatrixView<float> c) const override {
    gpus_.enqueue([&](Stream& stream) { cuda::transform_rows(stream, a, b, c); });
  }

  void add_lower_gram(MatrixView<const float> rows, float scale,
                      MatrixView<float> sum) const override {
    gpus_.enqueue([&](Stream& stream) { queue_gram(stream, rows, scale, sum); });
  }
  void add_lower_gram(MatrixView<const double> rows, double scale,
                      MatrixView<double> sum) const override {
    gpus_.enqueue([&](Stream& stream) { queue_gram(stream, rows, scale, sum); });
  }

 private:
  GpuGroup gpus_;
};

}  // namespace

void transform_rows(Stream& stream, MatrixView<const float> a, MatrixView<const float> b,
                    MatrixView<float> c) {
  if (c.empty()) return;
  constexpr Index aligned_rows = panel_alignment / sizeof(float);
  const Index height =
      std::min(panel_rows_per_multiprocessor * stream.gpu->properties.multiProcessorCount,
               divide_up(most_panel_values / (a.columns + c.columns), aligned_rows) * aligned_rows);
  Buffer<float> spare_a;
  Buffer<float> spare_c;
  const auto spare = [&](Buffer<float>& memory, Index columns) {
    if (!memory) memory = stream.allocate_or_page<float>(height * columns);
    return MatrixView<float>{memory.get(), height, columns};
  };
  for (Index first = 0; first < c.rows; first += height) {
    const Index count = std::min(height, c.rows - first);
    MatrixView<const float> in = a.row_range(first, count);
    const MatrixView<float> out = c.row_range(first, count);
    if (!is_panel(in, height)) {
      copy_rows(stream, in, spare(spare_a, a.columns));
      in = spare(spare_a, a.columns);
    }
    const MatrixView<float> result = is_panel(out, height) ? out : spare(spare_c, c.columns);
    queue_product<float>(stream, {in, b, result});
    if (result.data != out.data) copy_rows(stream, result, out);
  }
}

std::unique_ptr<ProductKernels> make_products(const GpuGroup& gpus) {
  return std::make_unique<Products>(gpus);
}

}  // namespace relspace::cuda
