#include "host/distances/quantize.hpp"

#include <cmath>

#include "base/random.hpp"
#include "base/text.hpp"
#include "base/vectorized.hpp"
#include "host/runtime/spill_buffer.hpp"

namespace relspace {
namespace {

// Neighbours differ in their distances by about the spread of one value, and rounding moves a
// distance by 0.4 steps. Normal values have 30 steps to their standard deviation.
constexpr double least_steps_a_spread = 8;

FeatureSets as_doubles(const FeatureSets& sets, Index first, Index count) {
  return FeatureSets{sets.element, sets.dimension,
                     sets.descriptors.slice(first * sets.row_bytes(), count * sets.row_bytes()),
                     std::vector<Index>{0, count}}
      .converted(Element::float64);
}

Index set_of(const FeatureSets& sets, Index row) {
  return std::ranges::upper_bound(sets.offsets, row) - sets.offsets.begin() - 1;
}

// Calls use(rows) on one block after another, as doubles.
void for_each_block(const FeatureSets& sets,
                    const std::function<void(MatrixView<const double>)>& use) {
  const Index block = std::max<Index>(1, (1 << 13) / sets.dimension);
  for (Index first = 0; first < sets.row_count(); first += block) {
    use(as_doubles(sets, first, std::min(block, sets.row_count() - first)).rows<double>());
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

// The standard deviation of a value among rows that lie close together, if any rows differ. It
// comes from the nearest tenth of some random pairs, half of them within a set, so that neither
// outliers nor the gaps between clusters or sets count.
std::optional<double> local_spread(const FeatureSets& sets) {
  const Index pairs = std::min<Index>(256, 4 * sets.row_count());
  Random random(0);
  std::vector<double> squares;
  for (Index pair = 0; pair < pairs; ++pair) {
    const Index row = random.below(sets.row_count());
    const Index set = set_of(sets, row);
    const Index other = pair % 2 == 0 ? random.below(sets.row_count())
                                      : sets.offsets[set] + random.below(sets.row_count(set));
    const FeatureSets a = as_doubles(sets, row, 1);
    const FeatureSets b = as_doubles(sets, other, 1);
    double square = 0;
    for (Index k = 0; k < sets.dimension; ++k) {
      const double difference = a.rows<double>()(0, k) - b.rows<double>()(0, k);
      square += difference * difference;
    }
    if (square > 0) squares.push_back(square);
  }
  if (squares.empty()) return std::nullopt;
  std::ranges::sort(squares);
  return std::sqrt(squares[squares.size() / 10] / 2 / static_cast<double>(sets.dimension));
}

// Rows that are nearly all the same tell nothing of how fine the others need the steps to be.
bool resolves(double step, std::span<const NamedSets> parts) {
  std::vector<double> spreads;
  for (const NamedSets& part : parts) {
    if (const auto spread = local_spread(part.sets)) spreads.push_back(*spread);
  }
  return !spreads.empty() && step * least_steps_a_spread <= std::ranges::min(spreads);
}

std::vector<double> mean_row(std::span<const NamedSets> parts) {
  std::vector<double> mean(parts[0].sets.dimension);
  double count = 0;
  for (const NamedSets& part : parts) {
    for_each_block(part.sets, [&](auto rows) {
      for (Index i = 0; i < rows.rows; ++i, ++count) {
        for (Index k = 0; k < rows.columns; ++k) mean[k] += rows(i, k);
      }
    });
  }
  for (double& value : mean) value /= count;
  return mean;
}

}  // namespace

std::string outlier_in(std::span<const NamedSets> parts, std::span<const double> centre) {
  double farthest = -1;
  std::string words;
  for (const NamedSets& part : parts) {
    Index row = 0;
    for_each_block(part.sets, [&](auto rows) {
      for (Index i = 0; i < rows.rows; ++i, ++row) {
        for (Index k = 0; k < rows.columns; ++k) {
          if (std::abs(rows(i, k) - centre[k]) <= farthest) continue;
          farthest = std::abs(rows(i, k) - centre[k]);
          const Index set = set_of(part.sets, row);
          words = text(part.source, ": the value ", rows(i, k), " (set ", set, ", row ",
                       row - part.sets.offsets[set], ", dimension ", k, ")");
        }
      }
    });
  }
  return words;
}

std::optional<Levels> Levels::covering(std::span<const NamedSets> parts, const Job& job) {
  const Timed timed(job, "quantize", On::host);
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<double> low(parts[0].sets.dimension, infinity);
  std::vector<double> high(parts[0].sets.dimension, -infinity);
  for (const NamedSets& part : parts) {
    for_each_block(part.sets, [&](auto rows) { widen_range(rows, low.data(), high.data()); });
  }
  double range = 0;
  for (size_t k = 0; k < low.size(); ++k) range = std::max(range, high[k] - low[k]);
  const bool arbitrary = range <= 1e-100;
  Levels levels{.step = arbitrary ? 1 : range / 255, .arbitrary = arbitrary};
  if (range > 0 && !resolves(levels.step, parts)) {
    job.warn(outlier_in(parts, mean_row(parts)) +
             " lies so far out that 256 levels could not tell the descriptors apart, so nothing is "
             "quantised and the distances are exact");
    return std::nullopt;
  }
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
