#include "host/data/duplicates.hpp"

#include <map>
#include <numeric>

#include "base/disjoint_sets.hpp"
#include "base/frame.hpp"
#include "base/random.hpp"
#include "base/vectorized.hpp"
#include "host/runtime/digest.hpp"
#include "kernels/device_matrix.hpp"

namespace relspace {
namespace {

constexpr Index cells_a_side = 4;
constexpr Index layout_size = 512;   // Folding to it changes a distance by about 3%.
constexpr Index most_sampled = 128;  // Their 8,000 pairs tell the typical distance well enough.

// Between unit layouts, a copy at two thirds of the size or at JPEG quality 60 lies up to 0.3 away,
// and other photos of its class about 1. Where a class is uniform, as parts under one camera are,
// only a pair that is far closer than is typical there counts.
constexpr float farthest_copy = 0.35F;
constexpr float share_of_typical = 0.3F;

// Bytes are added as they are: a copy as floats would take longer than the sums.
template <class T>
void add_rows(MatrixView<const T> rows, std::span<const Index> cells, MatrixView<float> sums) {
  for (Index i = 0; i < rows.rows; ++i) {
    const T* row = &rows(i, 0);
    float* sum = &sums(cells[i], 0);
#pragma omp simd
    for (Index d = 0; d < rows.columns; ++d) sum[d] += static_cast<float>(row[d]);
  }
}

__attribute__((flatten)) RELSPACE_VECTORIZED void add_rows(const FeatureSets& set,
                                                           std::span<const Index> cells,
                                                           MatrixView<float> sums) {
  if (set.element == Element::uint8) return add_rows(set.rows<std::uint8_t>(), cells, sums);
  add_rows(set.rows<float>(), cells, sums);
}

// What lies where: for each cell of a grid, the sum of its descriptors' departures from the set's
// mean. Random signs fold that to a fixed size, which keeps distances, and the length is made 1.
void write_layout(const FeatureSets& one_set, std::span<float> layout) {
  const Index rows = one_set.row_count();
  const Frame frame = frame_of(one_set, 0);
  const auto cell_along = [](float position, float start, float side) {
    return static_cast<Index>(std::clamp((position - start) / side, 0.0F, 0.999F) * cells_a_side);
  };
  Matrix<float> sums(cells_a_side * cells_a_side, one_set.dimension);
  std::vector<float> counts(sums.rows);
  std::vector<Index> cells(rows);
  for (Index i = 0; i < rows; ++i) {
    cells[i] = cell_along(one_set.positions[2 * i], frame.left, frame.width) +
               cell_along(one_set.positions[2 * i + 1], frame.top, frame.height) * cells_a_side;
    ++counts[cells[i]];
  }
  add_rows(one_set, cells, sums);
  Random random(0);
  for (Index d = 0; d < sums.columns; ++d) {
    float mean = 0;
    for (Index cell = 0; cell < sums.rows; ++cell) mean += sums(cell, d) / rows;
    for (Index cell = 0; cell < sums.rows; ++cell) {
      const float sign = random.below(2) == 0 ? 1 : -1;
      layout[random.below(layout_size)] += sign * (sums(cell, d) - counts[cell] * mean);
    }
  }
  const float length =
      std::sqrt(std::inner_product(layout.begin(), layout.end(), layout.begin(), 0.0));
  for (float& value : layout) value = length > 0 ? value / length : 0;
}

Matrix<float> cosines_of(MatrixView<const float> a, MatrixView<const float> b,
                         const Backend& backend) {
  const DeviceMatrix<float> cosines(backend, a.rows, b.rows);
  backend.products->multiply(a, b.transposed(), cosines);
  return cosines.download();
}

// The least cosine between two layouts of this class that counts as a copy.
float least_cosine(MatrixView<const float> layouts, const Backend& backend) {
  const Index count = std::min(layouts.rows, most_sampled);
  MatrixView<const float> sample = layouts.row_range(0, count);
  sample.row_stride *= layouts.rows / count;
  Matrix<float> cosines = cosines_of(sample, sample, backend);
  std::ranges::sort(cosines.values);
  const float median = cosines.values[count * (count - 1) / 2];  // The diagonal sorts last.
  const float typical = std::sqrt(std::max(2 - 2 * median, 0.0F));
  const float reach = std::min(farthest_copy, share_of_typical * typical);
  constexpr float least_reach = 0.01F;  // Any closer, rounding would decide.
  return reach > least_reach ? 1 - reach * reach / 2 : INFINITY;
}

void join_similar(const FeatureSets& sets, const std::vector<Index>& members, DisjointSets& groups,
                  const Job& job) {
  Matrix<float> layouts(std::ssize(members), layout_size);
  parallel_for(layouts.rows,
               [&](Index i) { write_layout(sets.slice(members[i], 1), layouts.row(i)); });
  const DeviceMatrix<const float> uploaded = upload(job.backend(), layouts);
  const float least = least_cosine(uploaded, job.backend());
  constexpr Index block = 256;  // Rows of cosines at a time, so that memory stays linear.
  for (Index first = 0; first < layouts.rows; first += block) {
    const Index count = std::min(block, layouts.rows - first);
    const Matrix<float> cosines = cosines_of(uploaded.row_range(first, count),
                                             uploaded.row_range(0, first + count), job.backend());
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < first + i; ++j) {
        if (cosines(i, j) > least) groups.join(members[first + i], members[j]);
      }
    }
  }
}

DisjointSets identical_groups(const Items& items, const Fingerprints& fingerprints) {
  DisjointSets groups(items.size());
  std::unordered_map<std::uint64_t, Index> first_with;
  for (const Index set : items.originals()) {
    groups.join(first_with.emplace(fingerprints[set], set).first->second, set);
  }
  return groups;
}

Duplicates listed(DisjointSets groups, Index count) {
  Duplicates all(count);
  for (Index set = 0; set < count; ++set) all[groups.leader(set)].push_back(set);
  std::erase_if(all, [](const auto& same) { return same.size() < 2; });
  return all;
}

}  // namespace

Fingerprints fingerprints_of(const FeatureSets& sets) {
  Fingerprints all(sets.size());
  parallel_for(sets.size(), [&](Index set) {
    const FeatureSets one = sets.slice(set, 1);
    const Digest digest = Digest::of(Bytes(one.descriptors), Bytes(one.positions.as<std::byte>()));
    all[set] = std::stoull(digest.hex().substr(0, 16), nullptr, 16);
  });
  return all;
}

Duplicates identical_sets(const Items& items) {
  return listed(identical_groups(items, fingerprints_of(items.features)), items.size());
}

Duplicates duplicate_sets(const Items& items, const Fingerprints& fingerprints,
                          std::span<const int> labels, const Job& job) {
  DisjointSets groups = identical_groups(items, fingerprints);
  if (!items.extraction.empty() && !items.features.positions.empty()) {
    std::map<int, std::vector<Index>> classes;
    for (const Index set : items.originals()) classes[labels[set]].push_back(set);
    for (const auto& [label, members] : classes) join_similar(items.features, members, groups, job);
  }
  return listed(std::move(groups), items.size());
}

}  // namespace relspace
