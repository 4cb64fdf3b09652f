#include "kernels/cuda/blas.hpp"

#include <cublas_v2.h>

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
  decltype(&cublasGetStatusString) describe = CUBLAS_FUNCTION(cublasGetStatusString);
  decltype(&cublasSgemm_v2) sgemm = CUBLAS_FUNCTION(cublasSgemm_v2);
  decltype(&cublasDgemm_v2) dgemm = CUBLAS_FUNCTION(cublasDgemm_v2);
};

const Functions& cublas() {
  static const Functions functions;
  return functions;
}

void check_blas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  if (status == CUBLAS_STATUS_ALLOC_FAILED)
    throw OutOfMemory("the GPU ran out of memory in cuBLAS");
  throw Error(text("cuBLAS failed: ", cublas().describe(status)));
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

}  // namespace

template <class T>
void multiply_rows(Stream& stream, MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> c) {
  // cuBLAS reads in columns, and so sees a', b' and c'. And c' = (b')' a'.
  const auto multiply = [&](auto gemm) {
    const T one = 1;
    const T zero = 0;
    check_blas(gemm(handle_of(stream), CUBLAS_OP_T, CUBLAS_OP_N, static_cast<int>(b.rows),
                    static_cast<int>(a.rows), static_cast<int>(a.columns), &one, b.data,
                    static_cast<int>(b.row_stride), a.data, static_cast<int>(a.row_stride), &zero,
                    c.data, static_cast<int>(c.row_stride)));
  };
  if constexpr (std::is_same_v<T, float>) {
    multiply(cublas().sgemm);
  } else {
    multiply(cublas().dgemm);
  }
}

template void multiply_rows(Stream&, MatrixView<const float>, MatrixView<const float>,
                            MatrixView<float>);
template void multiply_rows(Stream&, MatrixView<const double>, MatrixView<const double>,
                            MatrixView<double>);

}  // namespace relspace::cuda
