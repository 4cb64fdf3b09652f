#include "host/methods/joint/table.hpp"

#include <limits>
#include <map>

#include "base/half.hpp"
#include "base/vectorized.hpp"
#include "host/learn/cholesky.hpp"
#include "host/runtime/spill_buffer.hpp"

namespace relspace::joint {
namespace {

// Rows of this many floats do not all fall on the same lines of the cache, as 1,024 would.
constexpr Index panel_width = 1008;
// An anchor's variance is drawn towards the mean one, as by this many more examples.
constexpr double imagined_examples = 8;

// To the nearest bfloat16. The error is a few hundredths of a distance's spread.
std::uint16_t narrowed(float value) { return (std::bit_cast<std::uint32_t>(value) + 0x8000) >> 16; }

// Of some columns, over the examples that are outside each column's own group.
struct Sums {
  std::vector<double> counts;
  std::vector<double> values;
  std::vector<double> squares;
  std::vector<float> least;

  explicit Sums(Index width)
      : counts(width),
        values(width),
        squares(width),
        least(width, std::numeric_limits<float>::max()) {}

  double mean(Index d) const { return values[d] / counts[d]; }
  double scatter(Index d) const { return std::max(squares[d] - values[d] * mean(d), 0.0); }
};

RELSPACE_VECTORIZED void add_row(const std::uint16_t* row, int group, const int* owners,
                                 Index first, Index count, Sums& sums) {
#pragma omp simd
  for (Index d = first; d < first + count; ++d) {
    const float value = from_bfloat16(row[d]);
    const double other = owners[d] != group ? 1 : 0;
    sums.counts[d] += other;
    sums.values[d] += other * value;
    sums.squares[d] += other * value * value;
    sums.least[d] = owners[d] != group && value < sums.least[d] ? value : sums.least[d];
  }
}

RELSPACE_VECTORIZED void standardise(const std::uint16_t* row, int group, const int* owners,
                                     const float* own_values, const float* centres,
                                     const float* scales, std::span<float> out) {
#pragma omp simd
  for (size_t d = 0; d < out.size(); ++d) {
    const float value = from_bfloat16(row[d]);
    const float own = own_values[d];
    out[d] = ((owners[d] == group ? own : value) - centres[d]) * scales[d];
  }
}

// The spread of a typical column. Two examples show none; it is then a tenth of a typical value.
double typical_spread(const Sums& sums) {
  double scatter = 0;
  double freedom = 0;
  double size = 0;
  for (Index d = 0; d < std::ssize(sums.counts); ++d) {
    scatter += sums.scatter(d);
    freedom += sums.counts[d] - 1;
    size += sums.mean(d) * sums.mean(d) / std::ssize(sums.counts);
  }
  return std::sqrt(
      std::max(scatter / std::max(freedom, 1.0), freedom > 0 ? 1e-6 * size : size / 100));
}

}  // namespace

Table::Table(const Embedding& embedding, const FeatureSets& pool, const Examples& examples,
             const Job& job)
    : embedding_(embedding),
      examples_(examples),
      job_(job),
      owner_groups_(embedding.width(), -1),
      own_values_(embedding.width()),
      standard_{own_values_, own_values_} {
  SpillBuffer buffer(job.array_budget(), examples.size() * embedding.width() * 2);
  std::vector<std::uint16_t> narrow;
  embedding.embed(pool, examples.sets, job, [&](Index /*first*/, const Matrix<float>& vectors) {
    narrow.resize(vectors.values.size());
    std::ranges::transform(vectors.values, narrow.begin(), [](float v) { return narrowed(v); });
    buffer.append(std::as_bytes(std::span(narrow)));
  });
  values_ = std::move(buffer).finish().as<std::uint16_t>();
  const bool several_groups = std::ranges::max(examples.groups) > 0;
  for (const View& view : embedding.views()) {
    const std::span<const std::int32_t> owners = embedding.space(view).owners();
    for (Index d = 0; several_groups && d < std::ssize(owners); ++d) {
      owner_groups_[view.first + d] = examples.groups[owners[d]];
    }
    measure(view);
  }
}

MatrixView<const std::uint16_t> Table::stored() const {
  return {values_.data(), examples_.size(), embedding_.width()};
}

void Table::measure(const View& view) {
  const Index size = examples_.size();
  Sums sums(view.width);
  for (Index start = 0; start < size; start += 64) {
    parallel_blocks(view.width, panel_width, [&](Index first, Index count) {
      for (Index i = start; i < std::min(start + 64, size); ++i) {
        add_row(&stored()(i, view.first), examples_.groups[i], &owner_groups_[view.first], first,
                count, sums);
      }
    });
  }
  const double spread = typical_spread(sums);
  const bool anchors = !embedding_.space(view).owners().empty();
  std::vector<double> scales(view.width, 1);
  double length = 0;
  for (Index d = 0; d < view.width; ++d) {
    const double own = std::min<double>(sums.least[d], sums.mean(d) - spread);
    const double own_share = 1 - sums.counts[d] / size;
    const double gap = own - sums.mean(d);
    const double variance = sums.scatter(d) / size + own_share * (1 - own_share) * gap * gap;
    own_values_[view.first + d] = own;
    standard_.centres[view.first + d] = sums.mean(d) + own_share * gap;
    if (anchors && spread > 0) {
      scales[d] = 1 / std::sqrt(size * variance + imagined_examples * spread * spread);
    }
    length += variance * scales[d] * scales[d];
  }
  for (Index d = 0; d < view.width; ++d) {
    standard_.scales[view.first + d] = length > 1e-20 ? scales[d] / std::sqrt(length) : 0;
  }
}

void Table::read(std::span<const Index> rows, Index first, MatrixView<float> panel) const {
  parallel_blocks(std::ssize(rows), 128, [&](Index start, Index count) {
    for (Index i = start; i < start + count; ++i) {
      standardise(&stored()(rows[i], first), examples_.groups[rows[i]], &owner_groups_[first],
                  &own_values_[first], &standard_.centres[first], &standard_.scales[first],
                  panel.row(i));
    }
  });
}

void Table::for_panels(std::span<const double> weights, const std::string& name,
                       const std::function<void(float, Index, Index)>& use) const {
  Stage stage(job_, name, embedding_.width());
  for (size_t v = 0; v < weights.size(); ++v) {
    const View& view = embedding_.views()[v];
    for (Index done = 0; done < view.width; done += panel_width) {
      const Index count = std::min(panel_width, view.width - done);
      if (weights[v] > 0) use(weights[v], view.first + done, count);
      stage.advance(count);
    }
  }
}

Kernel Table::kernel(std::span<const double> weights, std::span<const Index> rows,
                     std::span<const Index> basis) const {
  const ProductKernels& products = *job_.backend().products;
  const bool square = std::ranges::equal(rows, basis);
  Matrix<float> left(std::ssize(rows), panel_width);
  Matrix<float> right(square ? 0 : std::ssize(basis), panel_width);
  std::map<int, Index> first_row;  // Of each group. Its rows are all alike in its own columns.
  for (Index i = 0; i < left.rows; ++i) first_row.emplace(examples_.groups[rows[i]], i);

  Matrix<float> all(std::ssize(rows), std::ssize(basis));
  Matrix<float> own(all.rows, all.columns);
  for_panels(weights, "Comparing examples", [&](float weight, Index first, Index count) {
    const MatrixView<float> a = left.view().column_range(0, count);
    const MatrixView<float> b = square ? a : right.view().column_range(0, count);
    read(rows, first, a);
    if (square) {
      add_lower_gram<float>(a, weight, all, products);
    } else {
      read(basis, first, b);
      products.multiply(a, b.transposed(), all, weight, 1);
    }
    for (Index start = 0, end = 0; start < count; start = end) {
      const int group = owner_groups_[first + start];
      while (end < count && owner_groups_[first + end] == group) ++end;
      const auto row = first_row.find(group);
      if (row == first_row.end()) continue;
      job_.cpu().products->multiply(
          b.column_range(start, end - start),
          a.row_range(row->second, 1).column_range(start, end - start).transposed(),
          own.view().row_range(row->second, 1).transposed(), weight, 1);
    }
  });
  if (square) copy_lower_to_upper(all);
  // Backwards, so that a group's first row is the last to be overwritten.
  for (Index i = all.rows - 1; i >= 0; --i) {
    std::ranges::transform(all.row(i), own.row(first_row[examples_.groups[rows[i]]]),
                           own.row(i).begin(), std::minus());
  }
  return {std::move(all), std::move(own)};
}

Matrix<float> Table::slopes(std::span<const double> weights, std::span<const Index> basis,
                            const Matrix<double>& coefficients) const {
  Matrix<float> narrow(coefficients.rows, coefficients.columns);
  std::ranges::copy(coefficients.values, narrow.values.begin());
  Matrix<float> panel(std::ssize(basis), panel_width);
  Matrix<float> slopes(coefficients.columns, embedding_.width());
  for_panels(weights, "Weighing anchors", [&](float weight, Index first, Index count) {
    read(basis, first, panel.view().column_range(0, count));
    job_.backend().products->multiply(narrow.view().transposed(),
                                      panel.view().column_range(0, count),
                                      slopes.view().column_range(first, count), weight);
  });
  return slopes;
}

}  // namespace relspace::joint
