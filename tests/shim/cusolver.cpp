// Stands in for cuSOLVER, with LAPACK's conventions.
#include <cusolverDn.h>

#include <cmath>

#include "kernels/reference/backend.hpp"
#include "tests/shim/libraries.hpp"

struct cusolverDnContext {
  int gpu;
  cudaStream_t stream = nullptr;
};
struct syevjInfo {};

namespace relspace::shim {
namespace {

constexpr int work_size = 7;

cusolverStatus_t create(cusolverDnHandle_t* handle) {
  *handle = new cusolverDnContext{current_gpu()};
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t create_jacobi(syevjInfo_t* settings) {
  *settings = new syevjInfo;
  return CUSOLVER_STATUS_SUCCESS;
}

template <class T>
cusolverStatus_t destroy(T* made) {
  delete made;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t set_stream(cusolverDnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t tell_size(int* size) {
  *size = work_size;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solve(cusolverDnHandle_t handle, double* work, int size, int* statuses, int count,
                       const std::function<void()>& body) {
  if (handle->gpu != current_gpu() || handle->stream == nullptr || size < work_size) {
    return CUSOLVER_STATUS_INVALID_VALUE;
  }
  ++machine.library_calls;
  const cudaError_t status = enqueue(handle->stream, [&] {
    in_columns(work, size, 1, size);
    std::fill_n(in_columns(statuses, count, 1, count).data, count, 0);
    body();
  });
  return status == cudaSuccess ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_INVALID_VALUE;
}

MatrixView<double> as_lower(MatrixView<double> a, cublasFillMode_t triangle) {
  return triangle == CUBLAS_FILL_MODE_LOWER ? a : a.transposed();
}

cusolverStatus_t potrf(cusolverDnHandle_t handle, cublasFillMode_t triangle, int n, double* data,
                       int stride, double* work, int size, int* status) {
  return solve(handle, work, size, status, 1, [&] {
    const MatrixView<double> a = as_lower(in_columns(data, n, n, stride), triangle);
    for (int i = 0; i < n && *status == 0; ++i) {
      for (int j = 0; j <= i; ++j) {
        for (int k = 0; k < j; ++k) a(i, j) -= a(i, k) * a(j, k);
        if (j < i) a(i, j) /= a(j, j);
      }
      if (a(i, i) > 0) {
        a(i, i) = std::sqrt(a(i, i));
      } else {
        *status = i + 1;
      }
    }
  });
}

cusolverStatus_t syevj_batched(cusolverDnHandle_t handle, cusolverEigMode_t mode,
                               cublasFillMode_t triangle, int n, double* data, int stride,
                               double* values, double* work, int size, int* statuses,
                               syevjInfo_t /*settings*/, int count) {
  return solve(handle, work, size, statuses, count, [&] {
    for (Index m = 0; m < count; ++m) {
      const MatrixView<double> a = in_columns(data + m * n * stride, n, n, stride);
      Matrix<double> rows(n, n);
      for (Index i = 0; i < n * n; ++i) rows.values[i] = as_lower(a, triangle)(i / n, i % n);
      reference::make_solvers()->eigenvectors(rows, in_columns(values + m * n, 1, n, 1));
      if (mode != CUSOLVER_EIG_MODE_VECTOR) continue;
      // The sign of a vector is the library's choice.
      for (Index i = 0; i < n * n; ++i) a(i % n, i / n) = -rows.values[i];
    }
  });
}

cusolverStatus_t syevd(cusolverDnHandle_t handle, cusolverEigMode_t mode, cublasFillMode_t triangle,
                       int n, double* data, int stride, double* values, double* work, int size,
                       int* status) {
  return syevj_batched(handle, mode, triangle, n, data, stride, values, work, size, status, nullptr,
                       1);
}

}  // namespace

Symbols cusolver_symbols() {
  const decltype(&cusolverDnDpotrf_bufferSize) potrf_size =
      [](auto, auto, auto, auto, auto, int* size) { return tell_size(size); };
  const decltype(&cusolverDnDsyevd_bufferSize) syevd_size =
      [](auto, auto, auto, auto, auto, auto, auto, int* size) { return tell_size(size); };
  const decltype(&cusolverDnDsyevjBatched_bufferSize) syevj_size =
      [](auto, auto, auto, auto, auto, auto, auto, int* size, auto, auto) {
        return tell_size(size);
      };
  return {{"cusolverDnCreate", address_of(create)},
          {"cusolverDnDestroy", address_of(destroy<cusolverDnContext>)},
          {"cusolverDnSetStream", address_of(set_stream)},
          {"cusolverDnDpotrf_bufferSize", address_of(potrf_size)},
          {"cusolverDnDpotrf", address_of(potrf)},
          {"cusolverDnDsyevd_bufferSize", address_of(syevd_size)},
          {"cusolverDnDsyevd", address_of(syevd)},
          {"cusolverDnCreateSyevjInfo", address_of(create_jacobi)},
          {"cusolverDnDestroySyevjInfo", address_of(destroy<syevjInfo>)},
          {"cusolverDnDsyevjBatched_bufferSize", address_of(syevj_size)},
          {"cusolverDnDsyevjBatched", address_of(syevj_batched)}};
}

}  // namespace relspace::shim
