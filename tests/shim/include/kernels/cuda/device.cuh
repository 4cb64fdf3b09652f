// Stands in for kernels/cuda/device.cuh and for what nvcc declares, so that the kernels compile as
// C++. Each CUDA thread is a fibre, and the calls that a warp makes together are meeting points.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/half.hpp"
#include "tests/shim/machine.hpp"
#include "tests/shim/threads.hpp"
#include "tests/shim/warp.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names.
#define __global__
#define __device__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)

namespace relspace::cuda {

using shim::blockDim;
using shim::blockIdx;
using shim::gridDim;
using shim::threadIdx;
using std::fabs;
using std::fma;
using std::max;
using std::min;

inline void __syncthreads() { shim::meet_block(); }
inline void __syncwarp() { shim::any_lane(false); }
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }
inline float __uint_as_float(unsigned x) { return std::bit_cast<float>(x); }
inline long long __double_as_longlong(double x) { return std::bit_cast<long long>(x); }
inline double __longlong_as_double(long long x) { return std::bit_cast<double>(x); }
inline float __fsqrt_rn(float x) { return std::sqrt(x); }
inline int __popc(unsigned x) { return std::popcount(x); }
inline int __clz(int x) { return std::countl_zero(static_cast<unsigned>(x)); }
inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += (a >> shift & 255) * (b >> shift & 255);
  return sum;
}
// NOLINTEND(bugprone-reserved-identifier)

// One fibre runs at a time.
template <class T>
T atomicMin(T* at, T value) {
  return std::exchange(*at, min(*at, value));
}
template <class T>
T atomicAdd(T* at, T value) {
  return std::exchange(*at, *at + value);
}

// Padding may hold what is left of an old pointer, so it is cleared first.
template <class Argument>
void check_pointers([[maybe_unused]] Argument argument) {
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&argument);
  shim::check_pointers_in(&argument, sizeof argument);
#endif
}

template <class... Parameters, class... Arguments>
void start_kernel(void (*kernel)(Parameters...), unsigned blocks, unsigned threads,
                  size_t shared_bytes, cudaStream_t stream, const Arguments&... arguments) {
  static_assert((sizeof(Parameters) + ...) <= 4096);
  static_assert((std::is_trivially_copyable_v<Parameters> && ...));
  (check_pointers(arguments), ...);
  shim::launch(reinterpret_cast<const void*>(kernel), {blocks, threads, shared_bytes}, stream,
               [&] { kernel(arguments...); });
}

inline int architecture() { return shim::machine.architecture; }

template <class T>
T* shared_memory() {
  return reinterpret_cast<T*>(shim::shared_memory.data());
}

template <class T>
T exchange(T value, int mask) {
  static_assert(sizeof(T) % 4 == 0);
  T result;
  shim::exchange(&result, &value, sizeof(T), mask);
  return result;
}

inline unsigned lanes_with(bool value) { return shim::ballot(value); }
inline int first_lane_in(unsigned lanes) { return std::countr_zero(lanes); }
template <class T>
T from_lane(T value, int lane) {
  T result{};
  shim::broadcast(&result, &value, sizeof(T), lane);
  return result;
}

inline float to_float(Float16 value) { return from_float16(value.bits); }

inline std::uint32_t to_bfloat16(float lower, float upper) {
  if (architecture() < 80) shim::fault("bfloat16 needs compute capability 8.0");
  const auto ties_to_even = [](unsigned bits) { return (bits + 0x7fff + (bits >> 16 & 1)) >> 16; };
  return ties_to_even(__float_as_uint(lower)) | ties_to_even(__float_as_uint(upper)) << 16;
}

// Time passes with the work that is done.
inline unsigned long long nanoseconds() { return shim::machine.warp_meetings; }

// Their last bits are dropped, since a GPU's may be wrong.
inline float quick_sqrt(float value) {
  return __uint_as_float(__float_as_uint(std::sqrt(value)) & ~1U);
}
inline float quick_exp2(float value) {
  return __uint_as_float(__float_as_uint(std::exp2(value)) & ~3U);
}

// Reads the byte, so that an address outside the array is noticed.
inline void prefetch(const void* address) { *static_cast<const volatile char*>(address); }

inline void move_if(bool condition, float& to, float from) {
  if (condition) to = from + 0.0F;
}

using shim::any_lane;
using shim::group_copies;
using shim::load_matrices;
using shim::multiply_16x32;
using shim::multiply_64x64;
using shim::multiply_8x8;
using shim::start_copy;

template <int unfinished>
void wait_for_copies() {
  shim::finish_copies(unfinished);
}

}  // namespace relspace::cuda
