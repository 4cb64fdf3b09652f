// What the warp's instructions have in common: the lanes' arguments, layouts and arithmetic.
#pragma once

#include <bit>
#include <vector>

#include "base/half.hpp"
#include "tests/shim/threads.hpp"

namespace relspace::shim {

struct Mode {
  int extent;
  int stride;
};

// For each thread + threads * value, the element's index in a matrix that lies in columns.
inline std::vector<int> layout(std::initializer_list<Mode> modes) {
  std::vector<int> indices{0};
  for (const auto [extent, stride] : modes) {
    const size_t size = indices.size();
    for (size_t i = size; i < size * extent; ++i) indices.push_back(indices[i - size] + stride);
  }
  return indices;
}

template <class Arguments>
Arguments& of(const Lanes& lanes, size_t lane) {
  return *static_cast<Arguments*>(lanes[lane % 32]);
}

template <class Arguments>
void meet(Arguments arguments) {
  meet_warp(Arguments::run, &arguments);
}

inline int widened(std::uint8_t value) { return value; }
inline double widened(cuda::Float16 value) { return from_float16(value.bits); }
inline double widened(cuda::BFloat16 value) { return from_bfloat16(value.bits); }

inline void add(int& sum, int term) { sum += term; }
// Tensor cores round towards zero.
inline void add(float& sum, double term) {
  sum = static_cast<float>(
      std::bit_cast<double>(std::bit_cast<std::uint64_t>(sum + term) >> 29 << 29));
}

}  // namespace relspace::shim
