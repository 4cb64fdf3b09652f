#include "host/methods/boosted/reduced_spaces.hpp"

#include <bit>

#include "host/learn/pca.hpp"
#include "kernels/for_each_batch.hpp"
#include "kernels/operations/arrays.hpp"

namespace relspace {
namespace {

constexpr Index point_copies = 4;  // Boosting and its folds hold copies of the reduced points.

Index divide_up(Index total, Index step) { return (total + step - 1) / step; }

}  // namespace

std::vector<float> SpaceFigures::expand(std::span<const float> reduced) const {
  std::vector<float> full(rows.columns);
  for (Index a = first_axis; const float weight : reduced) {
    const float* axis = &rows(a++, 0);
#pragma omp simd
    for (Index k = 0; k < rows.columns; ++k) full[k] += weight * axis[k];
  }
  for (Index k = 0; k < rows.columns; ++k) full[k] *= rows(factor, k);
  return full;
}

Panel::Panel(Index example_count, std::span<const Index> anchor_counts,
             const ReductionOptions& options, const Backend& backend)
    : examples(example_count), widest(std::ranges::max(anchor_counts)) {
  // The coordinates, and the PCA's copies of its basis and of the points along it.
  const Index basis = options.dimensions + PcaOptions{}.spare_axes;
  const Index bytes = (examples * widest + basis * (6 * widest + 2 * examples)) * sizeof(float);
  // A power of two, so that a little more or less free memory gives the same shape.
  const auto room =
      static_cast<Index>(std::bit_floor<std::uint64_t>(backend.memory->batch_bytes()));
  const Index total = std::ssize(anchor_counts);
  spaces = divide_up(total, divide_up(total, std::max<Index>(room / bytes, 1)));
}

ReducedSpaces::ReducedSpaces(std::span<const Index> anchor_counts, const Panel& panel,
                             const ReductionOptions& options, const Backend& backend)
    : backend_(backend),
      anchors_(anchor_counts.begin(), anchor_counts.end()),
      panel_(panel),
      options_(options),
      points_(backend, std::ssize(anchors_) * panel.examples, options.dimensions),
      remoteness_(backend, std::ssize(anchors_), panel.examples),
      figures_(backend, std::ssize(anchors_),
               (SpaceFigures::first_axis + options.dimensions) * panel.widest) {}

Index ReducedSpaces::bytes_each(Index examples, Index anchors, const ReductionOptions& options) {
  return (point_copies * examples * options.dimensions +
          (SpaceFigures::first_axis + options.dimensions) * anchors) *
         sizeof(float);
}

void ReducedSpaces::reduce(const DeviceCoordinates& coordinates, Index first, Stage& stage) {
  const Index total = coordinates.segments.rows;
  const auto whole_batch = [&](Index /*panel*/) { return backend_.memory->batch_bytes(); };
  for_each_batch(backend_, divide_up(total, panel_.spaces), whole_batch, [&](Index panel, Index) {
    const Index start = panel * panel_.spaces;
    Coordinates some = coordinates;
    some.segments = some.segments.row_range(start, std::min(panel_.spaces, total - start));
    reduce_panel(some, first + start);
    stage.advance(some.segments.rows);
  });
}

void ReducedSpaces::reduce_panel(const Coordinates& coordinates, Index first) const {
  const Index count = coordinates.segments.rows;
  const Index n = panel_.examples;
  const Index width = width_of(first);
  const auto figure = [&](SpaceFigures::Row row, Index rows = 1) {
    return figures_.row_range(first, count).column_range(row * width, rows * width);
  };
  const MatrixView<float> means = figure(SpaceFigures::mean);
  const MatrixView<float> absent = figure(SpaceFigures::absent);
  const MatrixView<float> remoteness = figure(SpaceFigures::remoteness);
  const MatrixView<float> factors = figure(SpaceFigures::factor);

  const DeviceMatrix<float> panel(backend_, panel_.spaces * n, width);
  const MatrixView<float> rows = panel.row_range(0, count * n);
  const DeviceMatrix<double> variances(backend_, count, width);
  backend_.run(Fill<float>{panel.row_range(rows.rows, panel.rows - rows.rows)});
  backend_.run(ReadSpaces{coordinates, rows});
  backend_.run(
      MeasureColumns{rows, absent, means, variances, DeviceMatrix<double>(backend_, count, width)});
  backend_.run(
      WeighColumns{coordinates.segments, means, variances, factors, remoteness, options_.balance});
  backend_.run(
      CentreRows{rows, absent, means, factors, remoteness, remoteness_.row_range(first, count)});

  const Index k = options_.dimensions;
  const Pca pca = fit_pca(panel, {k, options_.steps}, panel_.spaces);
  backend_.run(
      Gather<float>{pca.axes.reshaped(count, k * width), figure(SpaceFigures::first_axis, k)});
  backend_.run(Gather<float>{pca.points.reshaped(count, n * k),
                             points_.slice(first * n, count * n).reshaped(count, n * k)});
}

DeviceCoordinates ReducedSpaces::select(std::span<const Index> examples) const {
  Matrix<Segment> segments(std::ssize(anchors_), 1);
  for (Index s = 0; s < segments.rows; ++s) {
    segments(s, 0) = {s * panel_.examples * points_.columns, points_.columns};
  }
  return {points_, upload(backend_, std::vector(examples.begin(), examples.end())),
          upload(backend_, std::move(segments))};
}

std::vector<SpaceFigures> ReducedSpaces::figures(std::span<const Index> spaces) const {
  std::vector<SpaceFigures> all(spaces.size());
  const auto bytes = [&](Index /*space*/) { return figures_.columns * Index{sizeof(float)}; };
  for_each_batch(backend_, std::ssize(spaces), bytes, [&](Index first, Index count) {
    const DeviceMatrix<float> picked(backend_, count, figures_.columns);
    backend_.run(
        Gather<float>{figures_, picked, upload(backend_, spaces.subspan(first, count)).data});
    const Matrix<float> on_host = picked.download();
    for (Index i = 0; i < count; ++i) {
      const Index space = spaces[first + i];
      Matrix<float>& rows = all[first + i].rows;
      rows = {SpaceFigures::first_axis + options_.dimensions, anchors_[space]};
      for (Index r = 0; r < rows.rows; ++r) {
        std::copy_n(&on_host(i, r * width_of(space)), rows.columns, &rows(r, 0));
      }
    }
  });
  return all;
}

}  // namespace relspace
