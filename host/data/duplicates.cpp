#include "host/data/duplicates.hpp"

#include <map>
#include <numeric>

#include "base/disjoint_sets.hpp"
#include "base/frame.hpp"
#include "host/runtime/digest.hpp"

namespace relspace {
namespace {

constexpr Index cells_a_side = 4;
constexpr Index layout_size = 512;

// Between unit layouts, a copy at two thirds of the size or at JPEG quality 60 lies up to 0.3 away,
// and other photos of its class about 1. Where a class is uniform, as parts under one camera are,
// only a pair that is far closer than is typical there counts.
constexpr float farthest_copy = 0.35F;
constexpr float share_of_typical = 0.3F;

// What lies where: for each cell of a grid, the sum of its descriptors' departures from the set's
// mean. Random signs fold that to a fixed size, which keeps distances, and the length is made 1.
void write_layout(const FeatureSets& one_set, std::span<float> layout) {
  const FeatureSets floats = one_set.converted(Element::float32);
  const MatrixView<const float> rows = floats.rows<float>();
  const Frame frame = frame_of(one_set, 0);
  const auto cell_along = [](float position, float start, float side) {
    return static_cast<Index>(std::clamp((position - start) / side, 0.0F, 0.999F) * cells_a_side);
  };
  Matrix<float> sums(cells_a_side * cells_a_side, rows.columns);
  std::vector<float> counts(sums.rows);
  for (Index i = 0; i < rows.rows; ++i) {
    const Index cell =
        cell_along(one_set.positions[2 * i], frame.left, frame.width) +
        cell_along(one_set.positions[2 * i + 1], frame.top, frame.height) * cells_a_side;
    ++counts[cell];
    std::ranges::transform(sums.row(cell), rows.row(i), sums.row(cell).begin(), std::plus());
  }
  Random random(0);
  for (Index d = 0; d < sums.columns; ++d) {
    float mean = 0;
    for (Index cell = 0; cell < sums.rows; ++cell) mean += sums(cell, d) / rows.rows;
    for (Index cell = 0; cell < sums.rows; ++cell) {
      const float sign = random.below(2) == 0 ? 1 : -1;
      layout[random.below(layout_size)] += sign * (sums(cell, d) - counts[cell] * mean);
    }
  }
  const float length =
      std::sqrt(std::inner_product(layout.begin(), layout.end(), layout.begin(), 0.0));
  for (float& value : layout) value = length > 0 ? value / length : 0;
}

// The least cosine between two layouts of this class that counts as a copy.
float least_cosine(MatrixView<const float> layouts, const ProductKernels& products) {
  const Index count = std::min<Index>(layouts.rows, 128);
  MatrixView<const float> sample = layouts.row_range(0, count);
  sample.row_stride *= layouts.rows / count;
  Matrix<float> cosines(count, count);
  products.multiply(sample, sample.transposed(), cosines);
  std::ranges::sort(cosines.values);
  const float median = cosines.values[count * (count - 1) / 2];  // The diagonal sorts last.
  const float typical = std::sqrt(std::max(2 - 2 * median, 0.0F));
  const float reach = std::min(farthest_copy, share_of_typical * typical);
  return reach > 0.01F ? 1 - reach * reach / 2 : 2;  // Any closer, rounding would decide.
}

void join_similar(const FeatureSets& sets, const std::vector<Index>& members, DisjointSets& groups,
                  const Job& job) {
  Matrix<float> layouts(std::ssize(members), layout_size);
  parallel_for(layouts.rows,
               [&](Index i) { write_layout(sets.slice(members[i], 1), layouts.row(i)); });
  const ProductKernels& products = *job.cpu().products;
  const float least = least_cosine(layouts, products);
  constexpr Index block = 256;
  for (Index first = 0; first < layouts.rows; first += block) {
    const Index count = std::min(block, layouts.rows - first);
    Matrix<float> cosines(count, first + count);
    products.multiply(layouts.view().row_range(first, count),
                      layouts.view().row_range(0, first + count).transposed(), cosines);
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
