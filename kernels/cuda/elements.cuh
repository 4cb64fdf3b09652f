// Reading rows of any element type in kernels.
#pragma once

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/rows.hpp"

namespace relspace::cuda {

// The value as float, or as double if it is one.
template <class T>
__device__ __forceinline__ auto number(T value) {
  if constexpr (std::is_same_v<T, Float16>) {
    return to_float(value);
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return __uint_as_float(std::uint32_t{value.bits} << 16);
  } else {
    return value;
  }
}

template <class T>
inline constexpr int values_in_piece = sizeof(Piece) / sizeof(T);

template <class T>
__device__ __forceinline__ auto number_in(const Piece& piece, int k) {
  if constexpr (sizeof(T) == 2) {
    return number(T{static_cast<std::uint16_t>(piece.words[k / 2] >> (k % 2 * 16))});
  } else {
    T value;
    memcpy(&value, piece.words + k * sizeof(T) / 4, sizeof(T));
    return value;
  }
}

// Returns use(T{}), where T is the type of `element`, which is not uint8.
template <class Use>
__device__ __forceinline__ auto with_float_type(Element element, Use use) {
  if (element == Element::float32) return use(float{});
  if (element == Element::float64) return use(double{});
  return element == Element::float16 ? use(Float16{}) : use(BFloat16{});
}

template <class T>
__device__ __forceinline__ const T* row_as(const Side& side, Index row) {
  return reinterpret_cast<const T*>(side.row(row));
}

__device__ __forceinline__ float float_at(const Side& side, Index row, int column) {
  return with_float_type(side.element, [&](auto type) {
    return static_cast<float>(number(row_as<decltype(type)>(side, row)[column]));
  });
}

}  // namespace relspace::cuda
