// Stands in for kernels/cuda/libraries.cpp, and for the driver and cuBLAS that it would load.
#include "kernels/cuda/libraries.hpp"

#include <cublas_v2.h>

#include <algorithm>

#include "base/text.hpp"
#include "tests/shim/machine.hpp"

struct cublasContext {
  int gpu;
  cudaStream_t stream = nullptr;
  cublasMath_t mode = CUBLAS_DEFAULT_MATH;
};

namespace relspace::shim {
namespace {

// A context is the address of its GPU's place here, or null.
char contexts[8];

int get_context(void** context) {
  if (machine.forked) return 3;  // CUDA_ERROR_NOT_INITIALIZED
  *context = current_gpu() < 0 ? nullptr : &contexts[current_gpu()];
  return 0;
}

int set_context(void* context) {
  current_gpu() =
      context == nullptr ? -1 : static_cast<int>(static_cast<char*>(context) - contexts);
  return 0;
}

// An argument of cuBLAS: it lies in columns, and may be used transposed.
template <class T>
MatrixView<T> operand(T* data, cublasOperation_t operation, int rows, int columns, int stride) {
  const MatrixView<T> stored = operation == CUBLAS_OP_N
                                   ? MatrixView<T>{data, rows, columns, 1, stride}
                                   : MatrixView<T>{data, columns, rows, 1, stride};
  if (stored.empty() || stride < stored.rows) fault("cuBLAS got a bad size or stride");
  if (!reachable(data, ((stored.columns - 1) * stride + stored.rows) * sizeof(T))) {
    fault("cuBLAS got a matrix that is not on its GPU");
  }
  return operation == CUBLAS_OP_N ? stored : stored.transposed();
}

// As in the real one, the order of a sum depends on the shapes.
template <class T>
void multiply(MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> c, T scale, T keep) {
  Matrix<T> columns(a.columns, a.rows);
  for (Index i = 0; i < a.rows; ++i) {
    for (Index k = 0; k < a.columns; ++k) columns(k, i) = a(i, k);
  }
  const bool backward = (c.rows + c.columns / 16) % 3 == 0;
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
cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, int m,
                    int n, int k, const T* alpha, const T* a, int lda, const T* b, int ldb,
                    const T* beta, T* c, int ldc) {
  if (handle->gpu != current_gpu() || handle->stream == nullptr ||
      handle->mode != CUBLAS_PEDANTIC_MATH) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const cudaError_t status = enqueue(handle->stream, [&] {
    multiply(operand(a, on_a, m, k, lda), operand(b, on_b, k, n, ldb),
             operand(c, CUBLAS_OP_N, m, n, ldc), *alpha, *beta);
  });
  return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

}  // namespace
}  // namespace relspace::shim

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  *handle = new cublasContext{relspace::shim::current_gpu()};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  handle->mode = mode;
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "an unsupported value"; }

void* relspace::cuda::library_symbol(const std::string& library, const char* symbol) {
  const auto address = [](auto* function) { return reinterpret_cast<void*>(function); };
  const std::map<std::string, void*> symbols{
      {"libcuda.so.1 cuCtxGetCurrent", address(shim::get_context)},
      {"libcuda.so.1 cuCtxSetCurrent", address(shim::set_context)},
      {"libcublas.so.13 cublasCreate_v2", address(cublasCreate_v2)},
      {"libcublas.so.13 cublasDestroy_v2", address(cublasDestroy_v2)},
      {"libcublas.so.13 cublasSetStream_v2", address(cublasSetStream_v2)},
      {"libcublas.so.13 cublasSetMathMode", address(cublasSetMathMode)},
      {"libcublas.so.13 cublasGetStatusString", address(cublasGetStatusString)},
      {"libcublas.so.13 cublasSgemm_v2", address(shim::gemm<float>)},
      {"libcublas.so.13 cublasDgemm_v2", address(shim::gemm<double>)}};
  return symbols.at(text(library, ' ', symbol));
}
