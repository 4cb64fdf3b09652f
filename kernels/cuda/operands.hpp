// What the tensor cores read and write. Below, g = lane / 4 and t = lane % 4.
#pragma once

#include <cstdint>
#include <type_traits>

namespace relspace::cuda {

struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};

// A byte whose bits are eight values.
struct Bits {
  std::uint8_t bits;
};

// The 16 bytes that one load moves.
struct alignas(16) Piece {
  std::uint32_t words[4];
};

template <class Operand>
using SumOf = std::conditional_t<sizeof(Operand) == 1, int, float>;

// A lane's share of 64 rows of two pieces each. It has word t of these pieces:
//   of a, in [m][i]: piece i / 2 of row 16 m + 8 (i % 2) + g;
//   of b, in [m][i]: piece i % 2 of row 16 m + 8 (i / 2) + g.
using Fragments = std::uint32_t[4][4];

// A lane's share of 64 by 64 products: [m][n][i] is that of row 16 m + 8 (i / 2) + g of a and
// row 8 n + 2 t + i % 2 of b.
template <class Sum>
using Sums = Sum[4][8][4];

// The pieces of a row that a tensor copy takes.
inline constexpr int slab_pieces = 8;

// A lane's share of a group's 64 by 128 products: in warp w, [n][i] is that of row
// 16 w + 8 (i / 2) + g of the first operand and row 8 n + 2 t + i % 2 of the second.
template <class Sum>
using GroupSums = Sum[16][4];

}  // namespace relspace::cuda
