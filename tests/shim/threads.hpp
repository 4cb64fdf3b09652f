// Running a grid of CUDA threads as fibres on the calling thread, one grid at a time.
#pragma once

#include <array>
#include <functional>
#include <span>

#include "kernels/cuda/operands.hpp"

namespace relspace::shim {

struct Coordinate {
  unsigned x = 0;
};

// Those of the fibre that is running.
extern Coordinate threadIdx, blockIdx, blockDim, gridDim;
extern std::span<std::byte> shared_memory;

struct Shape {
  unsigned blocks;
  unsigned threads;
  size_t shared_bytes;
};

void run_grid(const Shape& shape, const std::function<void()>& thread);

// Ends the process, as an error that a GPU would answer with a hang or with wrong results.
[[noreturn]] void fault(const char* what);

void meet_block();

// Other warps run meanwhile. All the lanes of a warp must get the same answers.
void wait_until(const std::function<bool()>& ready);

// Once all 32 lanes have come with the same `operation`, it runs on all their arguments.
using Lanes = std::array<void*, 32>;
void meet_warp(void (*operation)(const Lanes&), void* arguments);

// The destination is spoilt at once, and gets its value only when the thread waits for it.
void start_copy(cuda::Piece* to, const cuda::Piece* from);
void group_copies();
void finish_copies(int unfinished_groups);

}  // namespace relspace::shim
