#include "host/data/portraits.hpp"

#include "base/picked.hpp"
#include "base/vectorized.hpp"
#include "host/runtime/sets_builder.hpp"

namespace relspace {
namespace {

constexpr Index block = 256;  // Portraits that are made at once.

RELSPACE_VECTORIZED std::vector<std::int8_t> in_bytes(const Matrix<float>& rows) {
  std::vector<std::int8_t> bytes(rows.values.size());
  for (Index r = 0; r < rows.rows; ++r) {
    const float* from = &rows(r, 0);
    std::int8_t* to = &bytes[r * rows.columns];
    float largest = std::numeric_limits<float>::min();
#pragma omp simd reduction(max : largest)
    for (Index d = 0; d < rows.columns; ++d) largest = std::max(largest, std::abs(from[d]));
    const Index count = rows.columns;
#pragma omp simd
    for (Index d = 0; d < count; ++d) {
      to[d] = static_cast<std::int8_t>(from[d] / largest * 127 + std::copysign(0.5F, from[d]));
    }
  }
  return bytes;
}

}  // namespace

Portraits Portraits::of(std::span<const Index> listed, const Sketcher& sketcher, const Job& job) {
  Portraits all{.sides = sketcher.sides(), .width = sketcher.layout_size()};
  const MemoryBudget budget = job.array_budget().share(2);
  SpillBuffer rows(budget);
  SpillBuffer places(budget);
  SpillBuffer vectors(budget);
  std::vector<Index> offsets{0};
  for (Index first = 0; first < std::ssize(listed); first += block) {
    std::vector<std::pair<Sketch, std::vector<std::int8_t>>> made(
        std::min(block, std::ssize(listed) - first));
    parallel_for(std::ssize(made), [&](Index i) {
      made[i].first = sketcher.probes(listed[first + i]);
      if (made[i].first.size() > 0) made[i].second = in_bytes(sketcher.layouts(listed[first + i]));
    });
    for (Index i = 0; i < std::ssize(made); ++i) {
      const auto& [probes, layouts] = made[i];
      if (probes.size() == 0) continue;
      all.sets.push_back(listed[first + i]);
      offsets.push_back(offsets.back() + probes.size());
      rows.append(probes.descriptors);
      places.append(std::as_bytes(std::span(probes.places)));
      vectors.append(std::as_bytes(std::span(layouts)));
    }
  }
  all.probes = sketcher.sets_of(std::move(rows).finish(), std::move(offsets));
  all.probes.positions = std::move(places).finish().as<float>();
  all.vectors = std::move(vectors).finish().as<std::int8_t>();
  return all;
}

Portraits Portraits::select(std::span<const Index> some, const MemoryBudget& budget) const {
  SpillBuffer kept(budget, std::ssize(some) * 2 * width);
  for (const Index i : some)
    kept.append(vectors.slice(i * (1 + sides) * width, 2 * width).as<std::byte>());
  return {picked(sets, some), selected(probes, some, budget),
          std::move(kept).finish().as<std::int8_t>(), 1, width};
}

Sketch Portraits::probes_of(Index portrait) const {
  const FeatureSets one = probes.slice(portrait, 1);
  const Array<Place> places = one.positions.as<Place>();
  return {one.descriptors, {places.begin(), places.end()}};
}

Vectors Portraits::rows(std::span<const Index> some, Index first, Index count) const {
  const Index step = (1 + sides) * width;
  return {{vectors.data() + first * width, size(), count * width, step}, count, some};
}

}  // namespace relspace
