// Stands in for cuBLAS, with the conventions of the BLAS.
#include <cublas_v2.h>

#include "tests/shim/libraries.hpp"

struct cublasContext {
  int gpu;
  cudaStream_t stream = nullptr;
  cublasMath_t mode = CUBLAS_DEFAULT_MATH;
};

namespace relspace::shim {
namespace {

cublasStatus_t create(cublasHandle_t* handle) {
  *handle = new cublasContext{current_gpu()};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t destroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set_stream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set_math_mode(cublasHandle_t handle, cublasMath_t mode) {
  handle->mode = mode;
  return CUBLAS_STATUS_SUCCESS;
}

const char* status_string(cublasStatus_t /*status*/) { return "an unsupported value"; }

cublasStatus_t compute(cublasHandle_t handle, const std::function<void()>& work) {
  if (handle->gpu != current_gpu() || handle->stream == nullptr ||
      handle->mode != CUBLAS_PEDANTIC_MATH) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  ++machine.library_calls;
  return enqueue(handle->stream, work) == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                                                      : CUBLAS_STATUS_INVALID_VALUE;
}

// The matrix of this shape that an argument stands for.
template <class T>
MatrixView<T> operand(T* data, cublasOperation_t operation, int rows, int columns, int stride) {
  return operation == CUBLAS_OP_N ? in_columns(data, rows, columns, stride)
                                  : in_columns(data, columns, rows, stride).transposed();
}

// As in the real one, the order of a sum depends on the shapes, strides and alignment.
template <class T>
void multiply(MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> c, T scale, T keep) {
  Matrix<T> columns(a.columns, a.rows);
  for (Index i = 0; i < a.rows; ++i) {
    for (Index k = 0; k < a.columns; ++k) columns(k, i) = a(i, k);
  }
  const auto misalignment = static_cast<Index>(reinterpret_cast<std::uintptr_t>(b.data) % 16);
  const bool backward = (c.rows + c.columns / 16 + c.column_stride + misalignment) % 3 == 0;
  for (Index j = 0; j < c.columns; ++j) {
    std::vector<T> sums(c.rows);
    for (Index step = 0; step < a.columns; ++step) {
      const Index k = backward ? a.columns - 1 - step : step;
      const T factor = b(k, j);
      for (Index i = 0; i < c.rows; ++i) sums[i] += columns(k, i) * factor;
    }
    for (Index i = 0; i < c.rows; ++i) c(i, j) = scale * sums[i] + (keep == 0 ? 0 : keep * c(i, j));
  }
}

template <class T>
cublasStatus_t gemm_batched(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b,
                            int m, int n, int k, const T* alpha, const T* a, int lda,
                            long long a_step, const T* b, int ldb, long long b_step, const T* beta,
                            T* c, int ldc, long long c_step, int count) {
  return compute(handle, [&] {
    for (int i = 0; i < count; ++i) {
      multiply(operand(a + i * a_step, on_a, m, k, lda), operand(b + i * b_step, on_b, k, n, ldb),
               in_columns(c + i * c_step, m, n, ldc), *alpha, *beta);
    }
  });
}

template <class T>
cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, int m,
                    int n, int k, const T* alpha, const T* a, int lda, const T* b, int ldb,
                    const T* beta, T* c, int ldc) {
  return gemm_batched(handle, on_a, on_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);
}

template <class T>
cublasStatus_t syrk(cublasHandle_t handle, cublasFillMode_t triangle, cublasOperation_t on_a, int n,
                    int k, const T* alpha, const T* a, int lda, const T* beta, T* c, int ldc) {
  return compute(handle, [&] {
    const MatrixView<const T> rows = operand(a, on_a, n, k, lda);
    Matrix<T> whole(n, n);
    multiply<T>(rows, rows.transposed(), whole, *alpha, 0);
    const MatrixView<T> sum = in_columns(c, n, n, ldc);
    const MatrixView<T> lower = triangle == CUBLAS_FILL_MODE_LOWER ? sum : sum.transposed();
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j <= i; ++j) lower(i, j) = whole(i, j) + *beta * lower(i, j);
    }
  });
}

// Only the case that the back end needs: U X = alpha B, with an upper triangular U.
cublasStatus_t trsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t triangle,
                    cublasOperation_t on_a, cublasDiagType_t diagonal, int m, int n,
                    const double* alpha, const double* a, int lda, double* b, int ldb) {
  if (side != CUBLAS_SIDE_LEFT || triangle != CUBLAS_FILL_MODE_UPPER || on_a != CUBLAS_OP_N ||
      diagonal != CUBLAS_DIAG_NON_UNIT) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  return compute(handle, [&] {
    const MatrixView<const double> upper = in_columns(a, m, m, lda);
    const MatrixView<double> x = in_columns(b, m, n, ldb);
    for (Index j = 0; j < n; ++j) {
      for (Index i = m - 1; i >= 0; --i) {
        x(i, j) *= *alpha;
        for (Index k = i + 1; k < m; ++k) x(i, j) -= upper(i, k) * x(k, j);
        x(i, j) /= upper(i, i);
      }
    }
  });
}

}  // namespace

Symbols cublas_symbols() {
  return {{"cublasCreate_v2", address_of(create)},
          {"cublasDestroy_v2", address_of(destroy)},
          {"cublasSetStream_v2", address_of(set_stream)},
          {"cublasSetMathMode", address_of(set_math_mode)},
          {"cublasGetStatusString", address_of(status_string)},
          {"cublasSgemm_v2", address_of(gemm<float>)},
          {"cublasDgemm_v2", address_of(gemm<double>)},
          {"cublasSgemmStridedBatched", address_of(gemm_batched<float>)},
          {"cublasDgemmStridedBatched", address_of(gemm_batched<double>)},
          {"cublasSsyrk_v2", address_of(syrk<float>)},
          {"cublasDsyrk_v2", address_of(syrk<double>)},
          {"cublasDtrsm_v2", address_of(trsm)}};
}

}  // namespace relspace::shim
