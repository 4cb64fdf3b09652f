// A few centres, laid out so that a point meets a whole SIMD vector of them at once.
//
// Distances come from differences. That takes an addition beside each multiply-add, and in return
// a point is at exactly 0 from an equal centre, whatever the offset of the data.
#pragma once

#include <relspace/arrays.hpp>

#include "kernels/cpu/isa.hpp"

namespace relspace::cpu {

// Each call runs on the calling thread.
class Centres {
 public:
  Centres(Isa isa, MatrixView<const float> centres);

  // nearest[i] is the centre nearest to points.row(rows[i]); the first among equals.
  // `squares`, if given, gets all squared distances: (rows, Table::width).
  void assign(MatrixView<const float> points, std::span<const Index> rows,
              std::span<std::int32_t> nearest, float* squares = nullptr) const;
  // As ContextKernels::gibbs.
  void gibbs(MatrixView<const float> points, float lambda, MatrixView<float> out) const;

  // One coordinate of 16 centres. Centres past the last lie at infinity.
  struct alignas(64) Line {
    static constexpr Index width = 16;
    float values[width];
  };
  struct Table {
    Index width = 0;  // The number of centres, rounded up to whole lines.
    Index dimension = 0;
    std::vector<Line> lines;  // (width / 16, dimension)
  };

 private:
  Isa isa_;
  Table table_;
};

}  // namespace relspace::cpu
