// One short vector that tells what a set is like as a whole, and how far it lies from others.
#pragma once

#include <cmath>
#include <cstdint>

#include "base/frame.hpp"
#include "kernels/operations/operation.hpp"

namespace relspace {

// Each image is cut into 3 x 3 cells, in reading order. For each cell, a row of `sums` gets the sum
// of the descriptors that lie in it (D values), that of their squares (D), and the columns below.
// Without positions, all lie in the first cell.
struct CellSums {
  static constexpr Index cells = 9;
  // Lightness is that of each quarter of each patch, and 0 without colours.
  static constexpr Index count = 0, lightness = 1, lightness_squares = 2, extra_columns = 3;
  static constexpr Index quarters = 4;
};

template <class T>
struct SumCells {
  MatrixView<const T> descriptors;  // With a column stride of 1.
  MatrixView<double> sums;          // (sets * cells, 2 D + extra_columns)
  const Index* offsets = nullptr;
  const Frame* frames = nullptr;
  const float* positions = nullptr;
  const std::uint8_t* colours = nullptr;

  Index tasks() const { return sums.rows; }
  Index task_size() const { return descriptors.rows / sums.rows * descriptors.columns; }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index task, Team team) const {
    const Index set = task / CellSums::cells;
    const Index width = descriptors.columns;
    const Frame frame = frames[set];
    const auto third = [](float at, float side) {
      return (3 * at >= side ? 1 : 0) + (3 * at >= 2 * side ? 1 : 0);
    };
    double* sum = &sums(task, 0);
    double* square = sum + width;
    team.each(width, [=](Index j) { sum[j] = square[j] = 0; });
    Index count = 0;
    Index lightness = 0;
    Index lightness_squares = 0;
    for (Index i = offsets[set]; i < offsets[set + 1]; ++i) {
      const int cell = positions ? 3 * third(positions[2 * i + 1] - frame.top, frame.height) +
                                       third(positions[2 * i] - frame.left, frame.width)
                                 : 0;
      if (cell != task % CellSums::cells) continue;
      const T* row = &descriptors(i, 0);
      team.each(width, [=](Index j) {
        const double value = row[j];
        sum[j] += value;
        square[j] += value * value;
      });
      ++count;
      for (Index quarter = 0; colours && quarter < CellSums::quarters; ++quarter) {
        const Index value = colours[3 * (CellSums::quarters * i + quarter)];
        lightness += value;
        lightness_squares += value * value;
      }
    }
    team.once([=] {
      square[width + CellSums::count] = count;
      square[width + CellSums::lightness] = lightness;
      square[width + CellSums::lightness_squares] = lightness_squares;
    });
  }
};

// From the cells of each set, none empty: the mean of each coordinate (D values), its standard
// deviation (D), and the columns below. V is the descriptors' variance, summed over coordinates,
// and B the part of it that lies between cells. Roots and logarithms even out their long tails.
struct Summarise {
  static constexpr Index variety = 0;     // V^(1/4)
  static constexpr Index unevenness = 1;  // log(B / V + least_share)
  static constexpr Index lightness = 2;   // Its mean.
  static constexpr Index contrast = 3;    // log(its standard deviation + least_contrast)
  static constexpr Index layout = 4;      // B^(1/4)
  // For each cell, the mean squared length of its descriptors; for an empty one, that of the set's.
  static constexpr Index energies = 5;
  static constexpr Index extra_columns = energies + CellSums::cells;
  static constexpr double least_share = 1e-3;  // Chance gives about that among 8,000 descriptors.
  static constexpr double least_contrast = 2;  // Of 255: noise.
  static constexpr double rounding = 1e-12;    // Of a mean's square; a smaller variance is 0.

  MatrixView<const double> sums;  // As SumCells writes them.
  MatrixView<double> summaries;   // (sets, 2 D + extra_columns)

  Index tasks() const { return summaries.rows; }
  Index task_size() const { return CellSums::cells * summaries.columns; }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index set, Team team) const {
    const Index width = (summaries.columns - extra_columns) / 2;
    const double* cells = &sums(set * CellSums::cells, 0);
    const Index stride = sums.row_stride;
    const auto total = [=](Index column) {
      double sum = 0;
      for (Index c = 0; c < CellSums::cells; ++c) sum += cells[c * stride + column];
      return sum;
    };
    const double count = total(2 * width + CellSums::count);
    double* out = &summaries(set, 0);
    const double all = team.sum(width, [=](Index j) {
      const double mean = out[j] = total(j) / count;
      const double excess = total(width + j) / count - mean * mean;
      const double variance = excess > rounding * mean * mean ? excess : 0;
      out[width + j] = std::sqrt(variance);
      return variance;
    });
    const double between = team.sum(width, [=](Index j) {
      double sum = 0;
      for (Index c = 0; c < CellSums::cells; ++c) {
        const double own = cells[c * stride + 2 * width + CellSums::count];
        const double gap = cells[c * stride + j] - own * out[j];
        sum += own > 0 && out[width + j] > 0 ? gap * gap / own : 0;
      }
      return sum / count;
    });
    const double energy = team.sum(width, [=](Index j) { return total(width + j); }) / count;
    for (Index c = 0; c < CellSums::cells; ++c) {
      const double* squares = cells + c * stride + width;
      const double own = squares[width + CellSums::count];
      const double sum = team.sum(width, [=](Index j) { return squares[j]; });
      team.once([=] { out[2 * width + energies + c] = own > 0 ? sum / own : energy; });
    }
    team.once([=] {
      const double mean = total(2 * width + CellSums::lightness) / (CellSums::quarters * count);
      const double variance =
          total(2 * width + CellSums::lightness_squares) / (CellSums::quarters * count) -
          mean * mean;
      double* extra = out + 2 * width;
      extra[layout] = std::sqrt(std::sqrt(between));
      extra[variety] = std::sqrt(std::sqrt(all));
      extra[unevenness] = std::log((all > 0 ? between / all : 0) + least_share);
      extra[lightness] = mean;
      extra[contrast] = std::log(std::sqrt(variance > 0 ? variance : 0) + least_contrast);
    });
  }
};

// Raises each value of `to` to `scale` times the geometric mean of the `count` least in its row of
// `distances`, not counting the column left_out[i] if there is that array. `count` is 1, 2 or 3.
struct RaiseToNearest {
  MatrixView<const float> distances;
  float* to = nullptr;
  Index count = 1;
  double scale = 1;
  const Index* left_out = nullptr;

  Index tasks() const { return distances.rows; }
  Index task_size() const { return distances.columns; }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index i, Team team) const {
    team.once([&] {
      double first = HUGE_VAL;
      double second = HUGE_VAL;
      double third = HUGE_VAL;
      for (Index j = 0; j < distances.columns; ++j) {
        if (left_out && left_out[i] == j) continue;
        const double value = distances(i, j);
        third = value < second ? second : value < third ? value : third;
        second = value < first ? first : value < second ? value : second;
        first = value < first ? value : first;
      }
      const double mean = count == 1   ? first
                          : count == 2 ? std::sqrt(first * second)
                                       : std::cbrt(first * second * third);
      if (scale * mean > to[i]) to[i] = scale * mean;
    });
  }
};

inline constexpr OperationList<SumCells<std::uint8_t>, SumCells<float>, Summarise, RaiseToNearest>
    summary_operations;

}  // namespace relspace
