// The kernels' tile sizes, and what differs between architectures. Retuning starts here.
// The strips, the panels and 9.0's tree were timed on an H100. The other values come from
// instruction counts and data sheets.
#pragma once

#include <array>

namespace relspace::cuda {

// These shapes follow from the matrix instructions and from the 255 registers of a thread, which
// all architectures share. They are compiled in.

inline constexpr int granule = 16;  // Rows of one mma.sync. Sets are padded to multiples of it.
inline constexpr int tile = 128;    // Rows of each side in a block of a search: 128 sums a thread.
inline constexpr int chunk_pieces = 4;  // Of a row, that the mma.sync search copies at a time.
inline constexpr int ring_slots = 3;    // Chunks in shared memory: one in use and two on their way.
// Blocks of the mma.sync search on a multiprocessor, so that one multiplies while the other scans.
inline constexpr int search_blocks = 2;
// A block of Gibbs distributions or context sums: 16 rows a warp, and 128 sums a thread.
inline constexpr int panel_warps = 8;
inline constexpr int panel_columns = 256;
// Steps of 16 floats that a warp loads of its rows before it uses any, in binning and short
// queries.
inline constexpr int steps_in_flight = 4;
inline constexpr int prefetched_floats = 256;  // Of a row, that they ask the cache for in advance.
inline constexpr int square_tile = 64;  // Histograms of each side in a block that intersects them.
inline constexpr int slice_depth = 32;  // Their bins in shared memory.

// A tree takes dozens of launches to build. If it would be used once, it is built only where a full
// search would take this long.
inline constexpr double seconds_worth_a_tree = 1e-3;

struct Tuning {
  int architecture;  // The first compute capability that this row is for.

  bool wgmma;  // Whether to search with the kernel for 9.0 where it suits, and not with mma.sync.
  // More strips even out the end of an mma.sync search; longer ones copy `a` less often.
  int strips_per_multiprocessor;
  // Point clouds of this many rows are searched through a tree. For fewer, a full search is faster.
  int tree_rows;

  // What one multiprocessor does in a second. These only cut work into short launches, so they are
  // low estimates from the data sheets of the row's slowest GPU.
  double tensor_bytes;  // Pairs of operand bytes that tensor cores multiply.
  double float_steps;   // Arithmetic instructions of one thread.
  double double_steps;
  double cache_bytes;  // Read from the L2 cache.
};

// clang-format off
inline constexpr std::array tunings{
    //     from  wgmma  strips  tree   tensor  float  double  cache
    Tuning{75,   false, 32,     4096,  2e11,   5e10,  2e9,    1e10},  // GTX 16, RTX 20, T4
    Tuning{80,   false, 32,     4096,  1e12,   5e10,  2e10,   1e10},  // A100
    Tuning{86,   false, 32,     4096,  4e11,   1e11,  2e9,    1e10},  // RTX 30 and 40, A10, L4
    Tuning{90,   true,  32,     2048,  2e12,   1e11,  5e10,   2e10},  // H100, H200
    Tuning{100,  false, 32,     4096,  4e11,   1e11,  2e9,    1e10},  // B200, RTX 50
};
// clang-format on

constexpr Tuning tuning_for(int architecture) {
  Tuning found = tunings[0];
  for (const Tuning& row : tunings) found = row.architecture <= architecture ? row : found;
  return found;
}

}  // namespace relspace::cuda
