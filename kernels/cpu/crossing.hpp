// Winograd's inner product (1968) gets two products from one multiplication and two additions:
//
//   (a1 + b2) (a2 + b1) = a1 b1 + a2 b2 + a1 a2 + b1 b2.
//
// The excess, a1 a2 + b1 b2, has a part for each row alone, so the rows' terms make up for it.
// Where adders stand beside the multipliers, both are full if two words in three go this way.
#pragma once

#include <relspace/sets.hpp>

namespace relspace::cpu {

// After one to three words, a row falls into thirds. A crossed sweep joins the first third to the
// second, word by word. Word 0 stays out: geometric blur has its largest bytes there.
struct Thirds {
  Index length;
  Index start;

  explicit Thirds(Index depth) : length((depth - 1) / 3), start(depth - 3 * length) {}
};

// Adds to each row's term twice the sum of x1 (x2 + offset). The factors of crossed bytes are
// a1 + b2 and a2 - 128 + b1, which makes the offset -128 for lanes and 128 for passing rows.
void add_excess(MatrixView<const std::uint8_t> rows, std::int16_t offset, std::int32_t* terms);

// Each set's largest byte at each place in the first two thirds.
class Peaks {
 public:
  explicit Peaks(const FeatureSets& sets);

  // Whether two sets can be crossed: no sum of two bytes may pass 255.
  bool fit(Index set, const Peaks& others, Index other) const;

 private:
  std::vector<std::vector<std::uint8_t>> of_set_;  // Empty where crossing is not worth a try.
};

}  // namespace relspace::cpu
