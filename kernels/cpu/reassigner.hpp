// Assigns the same points again and again to centres that move, as k-means does.
//
// The result is always that of Centres::assign. Each point keeps its margins: how
// much farther the other centres are than its own, at least. A centre's step lowers a margin by its
// length at most (Elkan, 2003), and only points with a margin used up are searched again.
#pragma once

#include "kernels/cpu/centres.hpp"

namespace relspace::cpu {

class Reassigner {
 public:
  Reassigner(Isa isa, MatrixView<const float> points)
      : isa_(isa), points_(points), nearest_(points.rows), margins_(points.rows) {}

  // The number of centres stays the same.
  const std::vector<std::int32_t>& assign(MatrixView<const float> centres);

 private:
  Isa isa_;
  MatrixView<const float> points_;
  Matrix<float> last_centres_;
  std::vector<std::int32_t> nearest_;
  std::vector<Centres::Line> margins_;  // Centre k shares lane k % 16 with others.
};

}  // namespace relspace::cpu
