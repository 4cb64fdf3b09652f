#include "kernels/cuda/blas.hpp"

#include <cublas_v2.h>

#include <tuple>

#include "base/text.hpp"
#include "kernels/cuda/libraries.hpp"

namespace relspace::cuda {
namespace {

#define CUBLAS_FUNCTION(name)          \
  reinterpret_cast<decltype(&(name))>( \
      library_symbol(text("libcublas.so.", CUBLAS_VER_MAJOR), #name))

struct Functions {
  decltype(&cublasCreate_v2) create = CUBLAS_FUNCTION(cublasCreate_v2);
  decltype(&cublasDestroy_v2) destroy = CUBLAS_FUNCTION(cublasDestroy_v2);
  decltype(&cublasSetStream_v2) set_stream = CUBLAS_FUNCTION(cublasSetStream_v2);
  decltype(&cublasSetMathMode) set_math_mode = CUBLAS_FUNCTION(cublasSetMathMode);
  decltype(&cublasGetStatusString) status_string = CUBLAS_FUNCTION(cublasGetStatusString);
  decltype(&cublasSgemm_v2) sgemm = CUBLAS_FUNCTION(cublasSgemm_v2);
  decltype(&cublasDgemm_v2) dgemm = CUBLAS_FUNCTION(cublasDgemm_v2);
  decltype(&cublasSgemmStridedBatched) sgemms = CUBLAS_FUNCTION(cublasSgemmStridedBatched);
  decltype(&cublasDgemmStridedBatched) dgemms = CUBLAS_FUNCTION(cublasDgemmStridedBatched);
  decltype(&cublasSsyrk_v2) ssyrk = CUBLAS_FUNCTION(cublasSsyrk_v2);
  decltype(&cublasDsyrk_v2) dsyrk = CUBLAS_FUNCTION(cublasDsyrk_v2);
  decltype(&cublasDtrsm_v2) dtrsm = CUBLAS_FUNCTION(cublasDtrsm_v2);
};

const Functions& cublas() {
  static const Functions functions;
  return functions;
}

void check_blas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  if (status == CUBLAS_STATUS_ALLOC_FAILED)
    throw OutOfMemory("the GPU ran out of memory in cuBLAS");
  throw Error(text("cuBLAS failed: ", cublas().status_string(status)));
}

cublasHandle_t handle_of(Stream& stream) {
  if (!stream.cublas) {
    cublasHandle_t handle = nullptr;
    check_blas(cublas().create(&handle));
    std::shared_ptr<void> owner(handle, [number = stream.gpu->number](cublasHandle_t made) {
      release_on(number, [&] { cublas().destroy(made); });
    });
    check_blas(cublas().set_stream(handle, stream.handle.get()));
    // The rounding bounds assume this, and the default can be changed from the environment.
    check_blas(cublas().set_math_mode(handle, CUBLAS_PEDANTIC_MATH));
    stream.cublas = std::move(owner);
  }
  return static_cast<cublasHandle_t>(stream.cublas.get());
}

// The function for the type T.
template <class T, class ForFloat, class ForDouble>
auto typed(ForFloat for_float, ForDouble for_double) {
  return std::get<std::is_same_v<T, double> ? 1 : 0>(std::tuple(for_float, for_double));
}

// cuBLAS reads matrices in columns, and can take one transposed.
struct Layout {
  cublasOperation_t operation = CUBLAS_OP_N;
  int stride = 0;

  template <class T>
  explicit Layout(MatrixView<T> matrix) {
    const auto in_columns = [](MatrixView<T> m) {
      return (m.rows == 1 || m.row_stride == 1) && (m.columns == 1 || m.column_stride >= m.rows);
    };
    if (!in_columns(matrix)) {
      operation = CUBLAS_OP_T;
      matrix = matrix.transposed();
    }
    stride = static_cast<int>(matrix.columns == 1 ? matrix.rows : matrix.column_stride);
  }
};

}  // namespace

template <class T>
void multiply(Stream& stream, Product<T> p) {
  if (Layout(p.c).operation == CUBLAS_OP_T) {  // c' = b' a'
    p = {p.b.transposed(), p.a.transposed(), p.c.transposed(), p.scale, p.keep,
         p.count,          p.b_step,         p.a_step,         p.c_step};
  }
  const Layout a(p.a), b(p.b), c(p.c);
  const auto m = static_cast<int>(p.c.rows);
  const auto n = static_cast<int>(p.c.columns);
  const auto depth = static_cast<int>(p.a.columns);
  if (p.count == 1) {
    return check_blas(typed<T>(cublas().sgemm, cublas().dgemm)(
        handle_of(stream), a.operation, b.operation, m, n, depth, &p.scale, p.a.data, a.stride,
        p.b.data, b.stride, &p.keep, p.c.data, c.stride));
  }
  check_blas(typed<T>(cublas().sgemms, cublas().dgemms)(
      handle_of(stream), a.operation, b.operation, m, n, depth, &p.scale, p.a.data, a.stride,
      p.a_step, p.b.data, b.stride, p.b_step, &p.keep, p.c.data, c.stride, p.c_step,
      static_cast<int>(p.count)));
}

// Read in columns, the lower triangle is the upper one.
template <class T>
void add_lower_gram(Stream& stream, MatrixView<const T> rows, T scale, MatrixView<T> sum) {
  if (rows.empty()) return;
  const Layout layout(rows);
  const T keep = 1;
  check_blas(typed<T>(cublas().ssyrk, cublas().dsyrk)(
      handle_of(stream), CUBLAS_FILL_MODE_UPPER, layout.operation, static_cast<int>(rows.rows),
      static_cast<int>(rows.columns), &scale, rows.data, layout.stride, &keep, sum.data,
      static_cast<int>(sum.row_stride)));
}

// Read in columns, this is L'^-1 x'.
void divide_by_lower(Stream& stream, MatrixView<const double> lower, MatrixView<double> x) {
  const double scale = 1;
  check_blas(cublas().dtrsm(
      handle_of(stream), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N,
      CUBLAS_DIAG_NON_UNIT, static_cast<int>(x.columns), static_cast<int>(x.rows), &scale,
      lower.data, static_cast<int>(lower.row_stride), x.data, static_cast<int>(x.row_stride)));
}

template void multiply(Stream&, Product<float>);
template void multiply(Stream&, Product<double>);
template void add_lower_gram(Stream&, MatrixView<const float>, float, MatrixView<float>);
template void add_lower_gram(Stream&, MatrixView<const double>, double, MatrixView<double>);

}  // namespace relspace::cuda
