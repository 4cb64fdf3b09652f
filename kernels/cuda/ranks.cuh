// Between scores and the entries of a table.
#pragma once

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/search.hpp"

namespace relspace::cuda {

inline constexpr Rank sign_bit = 0x80000000;
inline constexpr Rank no_rank = ~Rank{0};
inline constexpr Key no_key = ~Key{0};

__device__ __forceinline__ Rank rank_of(int score) { return static_cast<Rank>(score) ^ sign_bit; }
__device__ __forceinline__ int int_score(Rank rank) { return static_cast<int>(rank ^ sign_bit); }

__device__ __forceinline__ Rank rank_of(float score) {
  const Rank bits = __float_as_uint(score);
  return (bits & sign_bit) != 0 ? ~bits : bits | sign_bit;
}
// An empty entry gives NaN.
__device__ __forceinline__ float float_score(Rank rank) {
  return __uint_as_float((rank & sign_bit) != 0 ? rank ^ sign_bit : ~rank);
}

// A sum of squares up to `tiny` may have lost terms to underflow. It is taken again from magnified
// differences, and ranked where negative scores would be.
inline constexpr float tiny = 1e-28F;
inline constexpr float magnifier = 0x1p100F;

__device__ __forceinline__ Rank rank_of_magnified(float sum) { return __float_as_uint(sum); }

// No final rank of a score that is at least `bound` is less.
__device__ __forceinline__ Rank rank_below(float bound, bool dot) {
  return !dot && bound <= 2 * tiny ? 0 : rank_of(bound - tiny);
}

__device__ __forceinline__ float float_value(Rank rank, Measure measure) {
  if (measure == Measure::dot) return 0 - float_score(rank);
  const float score = __uint_as_float(rank & ~sign_bit);
  const float unit = (rank & sign_bit) != 0 ? 1 : 1 / magnifier;
  return (measure == Measure::distance ? __fsqrt_rn(score) : score * unit) * unit;
}

__device__ __forceinline__ Key key_of(Rank rank, int row) {
  return Key{rank} << 32 | static_cast<unsigned>(row);
}
__device__ __forceinline__ Rank rank_in(Key key) { return static_cast<Rank>(key >> 32); }
__device__ __forceinline__ int row_in(Key key) { return static_cast<int>(key & 0xffffffff); }

}  // namespace relspace::cuda
