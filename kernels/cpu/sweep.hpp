// The inner loop of the nearest-feature search: rows of one set pass over a block of another.
//
// The block lies across the vector lanes, a row to a lane, so its minima are element-wise. The
// passing rows are broadcast a 32-bit word at a time. Each pair yields an int32 key; least is best.
#pragma once

#include "kernels/cpu/crossing.hpp"
#include "kernels/cpu/isa.hpp"

namespace relspace::cpu {

// What a word holds, and how a pair's key comes about.
enum class Form {
  bytes,        // Four uint8.  lane term + row term - (a.b << shift)
  shorts,       // Two int16.   The same.
  products,     // A float.     ordered(lane term + row term - (a.b << shift))
  differences,  // A float.     The bits of the sum of (a - b)^2.
};

// Between a float's bits and an integer that sorts as the float does. It is its own inverse.
constexpr std::int32_t ordered(std::int32_t bits) { return bits ^ ((bits >> 31) & 0x7fffffff); }

// The least keys so far. The last two are kept by a tracking sweep alone.
struct MinimaView {
  std::int32_t* best = nullptr;
  std::int32_t* second = nullptr;
  std::int32_t* index = nullptr;

  MinimaView from(Index first) const {
    if (best == nullptr) return {};
    return {best + first, second + first, index + first};
  }
};

struct Sweep {
  Index depth;  // Words in a row.
  int shift;

  const std::int32_t* lanes;  // (vectors, depth, width), aligned
  const std::int32_t* lane_terms;
  Index vectors;
  Index first_lane;  // The index that lane 0 goes by.

  const std::byte* rows;  // (row_count, depth)
  const std::int32_t* row_terms;
  Index row_count;
  Index first_row;
  // The source of rows that pass later: fetched meanwhile, and never read.
  const std::byte* upcoming;
  Index upcoming_row_bytes;

  MinimaView of_lanes;  // Lowered. Integer keys still lack their lane's term, which is constant.
  MinimaView of_rows;   // Overwritten, if present.
};

using SweepFunction = void (*)(const Sweep&);

struct Sweeper {
  Isa isa;
  Index width;      // Lanes in a vector.
  Form uint8_form;  // bytes or shorts
  int lane_offset;  // Subtracted from each uint8 in the lanes: x86 multiplies signed by unsigned.
  bool crosses;     // Whether crossed sweeps of bytes and products exist, and are the faster.
  SweepFunction (*function)(Form form, bool tracking, bool crossed);
};

Sweeper sweeper_for(Isa isa);

// Sweeps take rows this many at a time.
inline constexpr Index sweep_rows = 6;

}  // namespace relspace::cpu
