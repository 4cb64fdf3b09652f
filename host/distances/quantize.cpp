#include "host/distances/quantize.hpp"

#include <cmath>

#include "base/vectorized.hpp"
#include "host/runtime/spill_buffer.hpp"

namespace relspace {
namespace {

// Calls use(rows) on one block after another, as doubles.
void for_each_block(const FeatureSets& sets,
                    const std::function<void(MatrixView<const double>)>& use) {
  const Index block = std::max<Index>(1, (1 << 13) / sets.dimension);
  for (Index first = 0; first < sets.row_count(); first += block) {
    const Index count = std::min(block, sets.row_count() - first);
    const FeatureSets rows{
        sets.element, sets.dimension,
        sets.descriptors.slice(first * sets.row_bytes(), count * sets.row_bytes()),
        std::vector<Index>{0, count}};
    use(rows.converted(Element::float64).rows<double>());
  }
}

RELSPACE_VECTORIZED void widen_range(MatrixView<const double> rows, double* low, double* high) {
  for (Index i = 0; i < rows.rows; ++i) {
    const double* row = &rows(i, 0);
#pragma omp simd
    for (Index k = 0; k < rows.columns; ++k) {
      low[k] = row[k] < low[k] ? row[k] : low[k];
      high[k] = row[k] > high[k] ? row[k] : high[k];
    }
  }
}

// Returns the squared distance that the row has moved, in steps.
RELSPACE_VECTORIZED double round_row(std::span<const double> row, const Levels& levels,
                                     std::uint8_t* codes) {
  const double* origin = levels.origin.data();
  const double per_step = 1 / levels.step;
  double moved = 0;
#pragma omp simd reduction(+ : moved)
  for (size_t k = 0; k < row.size(); ++k) {
    const double steps = (row[k] - origin[k]) * per_step;
    const double level = std::nearbyint(steps < 0 ? 0 : steps > 255 ? 255 : steps);
    codes[k] = static_cast<std::uint8_t>(static_cast<int>(level));
    moved += (steps - level) * (steps - level);
  }
  return moved;
}

}  // namespace

Levels Levels::covering(std::span<const FeatureSets> parts) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<double> low(parts[0].dimension, infinity);
  std::vector<double> high(parts[0].dimension, -infinity);
  for (const FeatureSets& part : parts) {
    for_each_block(part, [&](auto rows) { widen_range(rows, low.data(), high.data()); });
  }
  double range = 0;
  for (size_t k = 0; k < low.size(); ++k) range = std::max(range, high[k] - low[k]);
  Levels levels{.step = range > 1e-100 ? range / 255 : 1};
  // Centred, so that later queries have room on both sides of a narrow dimension.
  for (size_t k = 0; k < low.size(); ++k) {
    const double spare = std::floor((255 - (high[k] - low[k]) / levels.step) / 2);
    levels.origin.push_back(low[k] <= high[k] ? low[k] - std::max(spare, 0.0) * levels.step : 0);
  }
  return levels;
}

Quantized quantize(const FeatureSets& sets, const Levels& levels, const Job& job) {
  const Timed timed(job, "quantize", On::host);
  Stage stage(job, "Rounding to 8 bits", sets.row_count());
  SpillBuffer buffer(job.array_budget(), sets.row_count() * sets.dimension);
  double moved = 0;
  for_each_block(sets, [&](auto rows) {
    Matrix<std::uint8_t> codes(rows.rows, rows.columns);
    for (Index i = 0; i < rows.rows; ++i) {
      moved = std::max(moved, round_row(rows.row(i), levels, &codes(i, 0)));
    }
    buffer.append(std::as_bytes(std::span(codes.values)));
    stage.advance(rows.rows);
  });
  return {{Element::uint8, sets.dimension, std::move(buffer).finish(), sets.offsets},
          std::sqrt(moved) * levels.step};
}

}  // namespace relspace
