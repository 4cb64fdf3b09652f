// All that only nvcc can compile: launches, shared memory and inline PTX. The tests replace this
// header in order to run the kernels on a CPU.
//
// Every thread of a warp must make the calls that speak of lanes or of the warp.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <cstring>

#include "kernels/cuda/operands.hpp"

namespace relspace::cuda {

template <class... Parameters, class... Arguments>
void start_kernel(void (*kernel)(Parameters...), unsigned blocks, unsigned threads,
                  size_t shared_bytes, cudaStream_t stream, const Arguments&... arguments) {
  kernel<<<blocks, threads, shared_bytes, stream>>>(arguments...);
}

// The compute capability that this code is compiled for, such as 75.
__device__ constexpr int architecture() {
#ifdef __CUDA_ARCH__
  return __CUDA_ARCH__ / 10;
#else
  return 0;
#endif
}

template <class T>
__device__ __forceinline__ T* shared_memory() {
  extern __shared__ __align__(1024) unsigned char shared_bytes[];
  return reinterpret_cast<T*>(shared_bytes);
}

// The value of the lane whose number differs from this one's in the bits of `mask`.
template <class T>
__device__ __forceinline__ T exchange(T value, int mask) {
  std::uint32_t words[sizeof(T) / 4];
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (std::uint32_t& word : words) word = __shfl_xor_sync(0xffffffff, word, mask);
  memcpy(&value, words, sizeof(T));
  return value;
}

__device__ __forceinline__ bool any_lane(bool value) { return __any_sync(0xffffffff, value); }

// Bit l tells whether lane l has `value`.
__device__ __forceinline__ unsigned lanes_with(bool value) {
  return __ballot_sync(0xffffffff, value);
}

__device__ __forceinline__ int first_lane_in(unsigned lanes) {
  return __ffs(static_cast<int>(lanes)) - 1;
}

// For numbers of 4 or 8 bytes. Each lane may name another.
template <class T>
__device__ __forceinline__ T from_lane(T value, int lane) {
  return __shfl_sync(0xffffffff, value, lane);
}

__device__ __forceinline__ float to_float(Float16 value) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
}

// The nearest bfloat16 of each, in the halves of a word. From 8.0.
__device__ __forceinline__ std::uint32_t to_bfloat16(float lower, float upper) {
  std::uint32_t word = 0;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(upper), "f"(lower));
#else
  __trap();
#endif
  return word;
}

// The GPU's clock, which all multiprocessors share.
__device__ __forceinline__ unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// One instruction each, to about 2^-23 and 2^-22 of the result. Subnormal numbers count as 0.
__device__ __forceinline__ float quick_sqrt(float value) {
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}
__device__ __forceinline__ float quick_exp2(float value) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

// Starts to bring the 128 bytes around `address` into the L2 cache.
__device__ __forceinline__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// -0 becomes 0. It is an addition because selections, minima and comparisons share a unit of half
// the adder's rate.
__device__ __forceinline__ void move_if(bool condition, float& to, float from) {
  asm("{\n.reg .pred move;\nsetp.ne.b32 move, %1, 0;\n@move add.rn.f32 %0, %2, 0f00000000;\n}"
      : "+f"(to)
      : "r"(int{condition}), "f"(from));
}

__device__ __forceinline__ std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

// Starts to copy a piece from global to shared memory; before 8.0, copies it at once.
__device__ __forceinline__ void start_copy(Piece* to, const Piece* from) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)),
               "l"(__cvta_generic_to_global(from))
               : "memory");
#else
  *to = *from;
#endif
}

// The copies that this thread has started since the last call become a group.
__device__ __forceinline__ void group_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all of this thread's groups but the latest `unfinished`.
template <int unfinished>
__device__ __forceinline__ void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(unfinished) : "memory");
#endif
}

// Lane l gets, as its word i, word l % 4 of the piece that lane 8 i + l / 4 points to.
__device__ __forceinline__ void load_matrices(std::uint32_t (&words)[4], const Piece* piece) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(shared_address(piece))
               : "memory");
}

// The warp's product of 8 by 8 rows of 16 bytes: the only 8-bit shape before 8.0.
__device__ __forceinline__ void multiply_8x8(int& even, int& odd, std::uint32_t a,
                                             std::uint32_t b) {
  asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+r"(even), "+r"(odd)
               : "r"(a), "r"(b));
}

#define RELSPACE_MMA(shape_and_types, constraint, a, b)                                 \
  asm volatile("mma.sync.aligned." shape_and_types                                      \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"       \
               : constraint(c[0]), constraint(c[1]), constraint(c[2]), constraint(c[3]) \
               : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "r"((b)[0]), "r"((b)[1]))

// The warp adds the products of 64 by 64 rows of 32 bytes to `sums`. From 8.0.
template <class Operand>
__device__ __forceinline__ void multiply_64x64(Sums<SumOf<Operand>>& sums, const Fragments& a,
                                               const Fragments& b) {
#if __CUDA_ARCH__ >= 800
#pragma unroll
  for (int m = 0; m < 4; ++m) {
#pragma unroll
    for (int n = 0; n < 8; ++n) {
      auto& c = sums[m][n];
      const std::uint32_t* columns = b[n / 2] + n % 2 * 2;
      if constexpr (std::is_same_v<Operand, Float16>) {
        RELSPACE_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f", a[m], columns);
      } else if constexpr (std::is_same_v<Operand, BFloat16>) {
        RELSPACE_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f", a[m], columns);
      } else {
        RELSPACE_MMA("m16n8k32.row.col.s32.u8.u8.s32", "+r", a[m], columns);
      }
    }
  }
#else
  __trap();
#endif
}

// The same for 16 by 32 rows of bfloat16. `a` is as one of a Fragments, and b[n] as half of one.
__device__ __forceinline__ void multiply_16x32(float (&sums)[4][4], const std::uint32_t (&a)[4],
                                               const std::uint32_t (&b)[4][2]) {
#if __CUDA_ARCH__ >= 800
#pragma unroll
  for (int n = 0; n < 4; ++n) {
    auto& c = sums[n];
    RELSPACE_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f", a, b[n]);
  }
#else
  __trap();
#endif
}

#undef RELSPACE_MMA

}  // namespace relspace::cuda
