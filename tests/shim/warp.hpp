// The instructions that a warp executes together. kernels/cuda/device.cuh describes them.
#pragma once

#include <cstddef>

#include "kernels/cuda/operands.hpp"

namespace relspace::shim {

void exchange(void* result, const void* value, size_t bytes, int mask);
void broadcast(void* result, const void* value, size_t bytes, int lane);
unsigned ballot(bool value);
bool any_lane(bool value);
void load_matrices(std::uint32_t (&words)[4], const cuda::Piece* piece);
void multiply_8x8(int& even, int& odd, std::uint32_t a, std::uint32_t b);
void multiply_16x32(float (&sums)[4][4], const std::uint32_t (&a)[4],
                    const std::uint32_t (&b)[4][2]);

template <class Operand>
void multiply_64x64(cuda::Sums<cuda::SumOf<Operand>>& sums, const cuda::Fragments& a,
                    const cuda::Fragments& b);

}  // namespace relspace::shim
