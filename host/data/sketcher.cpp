#include "host/data/sketcher.hpp"

#include <array>
#include <cstring>
#include <numeric>

#include "base/frame.hpp"
#include "base/random.hpp"
#include "base/vectorized.hpp"
#include "host/features/reflection.hpp"

namespace relspace {
namespace {

constexpr float margin = 1.0F / 6;
constexpr Index cells_a_side = 4;
// Of dense SIFT's grids, the best has bins of this width, and a step that is not much longer.
// Narrower bins mind where the grid falls, and wider ones confuse different parts of one model.
constexpr double best_bins = 6;
constexpr double longest_step = 1.4;  // In bins.

// Each lies between the ratios of copies that were moved by 5% and turned by 3 degrees, and those
// of the nearest different photos or parts. Keypoints differ from shot to shot, so they match less
// well.
constexpr float default_twin_ratio = 0.7F;
constexpr float keypoint_twin_ratio = 0.81F;
constexpr float coarse_twin_ratio = 0.62F;  // For bins of 1.5 times the best width, or more.

bool is_within(Place place, float border) {
  return std::max(std::abs(place.x - 0.5F), std::abs(place.y - 0.5F)) < 0.5F - border;
}

bool is_inner(Place place) { return is_within(place, margin); }

Index cell_of(Place place) {
  const auto along = [](float share) {
    return std::min<Index>((share - margin) / (1 - 2 * margin) * cells_a_side, cells_a_side - 1);
  };
  return along(place.y) * cells_a_side + along(place.x);
}

// How each cell's descriptors depart from the mean of all cells, at unit length. That leaves out
// most of what an exposure changes.
template <class T>
RELSPACE_VECTORIZED Matrix<float> cells_of(const Sketch& sketch, Index dimension) {
  Matrix<float> sums(cells_a_side * cells_a_side, dimension);
  std::vector<float> counts(sums.rows);
  const T* rows = sketch.descriptors.as<T>().data();
  for (Index i = 0; i < sketch.size(); ++i) {
    if (!is_inner(sketch.places[i])) continue;
    const Index cell = cell_of(sketch.places[i]);
    const T* row = rows + i * dimension;
    float* sum = &sums(cell, 0);
#pragma omp simd
    for (Index d = 0; d < dimension; ++d) sum[d] += static_cast<float>(row[d]);
    ++counts[cell];
  }
  const float weight = 1 / std::reduce(counts.begin(), counts.end());
  std::vector<float> mean(dimension);
  for (Index cell = 0; cell < sums.rows; ++cell) {
    for (Index d = 0; d < dimension; ++d) mean[d] += weight * sums(cell, d);
  }
  for (Index cell = 0; cell < sums.rows; ++cell) {
    for (Index d = 0; d < dimension; ++d) sums(cell, d) -= counts[cell] * mean[d];
    normalise(sums.row(cell));
  }
  return sums;
}

// Dense SIFT with bins twice as wide, from a grid whose step is two bins. Each patch gives its 2 x
// 2 wide bins to a quarter of the new one. The diagonal neighbours of a point cover those quarters;
// at the grid's edge the point's own row or column stands in. The outer half of the margin is left
// out: few probes move so far, and this grid's method trains so fast that the search would show.
RELSPACE_VECTORIZED Sketch widened(const Sketch& grid, Index dimension) {
  constexpr Index directions = 8;
  constexpr Index bin_row = 4 * directions;
  const Index size = grid.size();
  Index columns = 1;
  while (columns < size && grid.places[columns].y == grid.places[0].y) ++columns;
  const std::uint8_t* narrow = grid.descriptors.as<std::uint8_t>().data();
  std::vector<std::uint8_t> pooled(size * bin_row);  // 2 x 2 bins each.
  for (Index i = 0; i < 4 * size; ++i) {
    const std::uint8_t* from =
        narrow + i / 4 * dimension + i / 2 % 2 * 2 * bin_row + i % 2 * 2 * directions;
    std::uint8_t* to = &pooled[i * directions];
#pragma omp simd
    for (Index d = 0; d < directions; ++d) {
      to[d] = (from[d] + from[d + directions] + from[d + bin_row] + from[d + bin_row + directions] +
               2) /
              4;
    }
  }
  std::vector<std::uint8_t> wide(size * dimension);
  std::vector<Place> places;
  for (Index i = 0, x = 0; i < size; ++i, x = x + 1 == columns ? 0 : x + 1) {
    if (!is_within(grid.places[i], margin / 2)) continue;
    const std::array across{x > 0 ? -1 : 0, x + 1 < columns ? 1 : 0};
    const std::array down{i >= columns ? -columns : 0, i + columns < size ? columns : 0};
    for (Index pair = 0; pair < 8; ++pair) {  // Of bins, side by side.
      const Index source = std::min(i + down[pair / 4] + across[pair % 2], size - 1);
      std::memcpy(&wide[places.size() * dimension + pair * 2 * directions],
                  &pooled[source * bin_row + pair / 2 % 2 * 2 * directions], 2 * directions);
    }
    places.push_back(grid.places[i]);
  }
  wide.resize(places.size() * dimension);
  return {Array<std::uint8_t>(std::move(wide)).as<std::byte>(), std::move(places)};
}

template <class T>
Array<std::byte> rows_of(const Sketch& sketch, std::span<const Index> rows,
                         const std::vector<std::vector<Index>>& sides) {
  const Array<T> all = sketch.descriptors.as<T>();
  std::vector<T> values(sides.size() * rows.size() * sides[0].size());
  T* to = values.data();
  for (const std::vector<Index>& columns : sides) {
    for (const Index row : rows) {
      const T* from = &all[row * std::ssize(columns)];
      for (const Index column : columns) *to++ = from[column];
    }
  }
  return Array<T>(std::move(values)).template as<std::byte>();
}

}  // namespace

void normalise(std::span<float> values) {
  const double length = std::sqrt(std::transform_reduce(
      values.begin(), values.end(), 0.0, std::plus(), [](double value) { return value * value; }));
  const float gain = length > 1e-30 ? 1 / length : 0;
  for (float& value : values) value *= gain;
}

Sketcher::Sketcher(const Items& items)
    : sets_(items.features),
      twin_ratio_(default_twin_ratio),
      columns_{first_indices(sets_.dimension)} {
  Random random(0);
  for (Index i = 0; i < cells_a_side * cells_a_side * sets_.dimension; ++i) {
    folds_.push_back(random.below(layout_size));
    signs_.push_back(random.below(2) == 0 ? 1 : -1);
  }

  const Extraction extraction = Extraction::recorded(items.extraction);
  if (!extraction.built_in() || sets_.channels.empty()) return;
  const FeatureOptions& options = extraction.options();
  const bool dense = std::ranges::count(options.kinds, "dense-sift") > 0;
  const std::string kind = dense ? "dense-sift" : options.kinds[0];
  const std::vector<Index> reflected = reflected_columns(kind);
  if (std::ssize(reflected) > sets_.dimension) return;  // The file is not what it says.
  columns_.push_back(columns_[0]);
  std::ranges::copy(reflected, columns_[1].begin());

  std::int32_t first = first_channel(options, kind);
  if (dense) {
    const auto misfit = [&](Index k) {
      return std::pair(options.steps[k] > longest_step * options.bins[k],
                       std::abs(options.bins[k] - best_bins));
    };
    const Index grid = std::ranges::min(first_indices(std::ssize(options.bins)), {}, misfit);
    first += grid;
    widens_ = options.steps[grid] == 2 * options.bins[grid] && sets_.element == Element::uint8;
    if (options.bins[grid] >= 1.5 * best_bins) twin_ratio_ = coarse_twin_ratio;
  } else {
    twin_ratio_ = keypoint_twin_ratio;
  }
  channels_ = {first, kind == "geometric-blur" ? first + std::ssize(options.radii) - 1 : first};
}

Sketch Sketcher::stored(Index set) const {
  Index first = sets_.offsets[set];
  Index end = sets_.offsets[set + 1];
  if (channels_) {
    const std::int32_t* channels = sets_.channels.data();
    const auto wanted = [&](std::int32_t c) {
      return channels_->first <= c && c <= channels_->second;
    };
    first = std::find_if(channels + first, channels + end, wanted) - channels;
    end = std::find_if_not(channels + first, channels + end, wanted) - channels;
  }
  Sketch sketch{
      sets_.descriptors.slice(first * sets_.row_bytes(), (end - first) * sets_.row_bytes())};
  const Frame frame = frame_of(sets_, set);
  sketch.places.reserve(end - first);
  for (Index row = first; row < end; ++row) {
    sketch.places.push_back({(sets_.positions[2 * row] - frame.left) / frame.width,
                             (sets_.positions[2 * row + 1] - frame.top) / frame.height});
  }
  return sketch;
}

Sketch Sketcher::whole(Index set) const {
  return widens_ ? widened(stored(set), sets_.dimension) : stored(set);
}

Sketch Sketcher::probes(Index set) const {
  const Sketch all = whole(set);
  std::vector<Index> inner = first_indices(all.size());
  std::erase_if(inner, [&](Index row) { return !is_inner(all.places[row]); });
  // One from each run of rows. At a fixed step, they could all fall into one column of a grid.
  const Index count = std::min(most_probes, std::ssize(inner));
  std::vector<Index> rows(count);
  Random random(0);
  for (Index i = 0; i < count; ++i) {
    const Index first = i * std::ssize(inner) / count;
    rows[i] = inner[first + random.below((i + 1) * std::ssize(inner) / count - first)];
  }
  Sketch sample{sets_.element == Element::uint8 ? rows_of<std::uint8_t>(all, rows, columns_)
                                                : rows_of<float>(all, rows, columns_)};
  for (Index side = 0; side < sides(); ++side) {
    for (const Index row : rows) {
      const auto [x, y] = all.places[row];
      sample.places.push_back({side == 0 ? x : 1 - x, y});
    }
  }
  return sample;
}

Index Sketcher::inner_count(Index set) const {
  return std::ranges::count_if(stored(set).places, is_inner);
}

// Random signs fold the cells to a fixed size, which keeps cosines.
void Sketcher::write_layouts(Index set, MatrixView<float> layouts) const {
  const Index dimension = sets_.dimension;
  const Matrix<float> cells = sets_.element == Element::uint8
                                  ? cells_of<std::uint8_t>(stored(set), dimension)
                                  : cells_of<float>(stored(set), dimension);
  for (Index side = 0; side < sides(); ++side) {
    const std::span<float> layout = layouts.row(side);
    std::ranges::fill(layout, 0);
    for (Index cell = 0, i = 0; cell < cells_a_side * cells_a_side; ++cell) {
      const Index across = cell % cells_a_side;
      const float* from = &cells(side == 0 ? cell : cell + cells_a_side - 1 - 2 * across, 0);
      for (const Index column : columns_[side]) {
        layout[folds_[i]] += signs_[i] * from[column];
        ++i;
      }
    }
    normalise(layout);
  }
}

}  // namespace relspace
