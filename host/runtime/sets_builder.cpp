#include "host/runtime/sets_builder.hpp"

namespace relspace {

FeatureSets concatenate(std::span<const FeatureSets> parts, const MemoryBudget& budget) {
  if (parts.size() <= 1) return concatenate(parts);
  SetsBuilder all(budget, parts);
  for (const FeatureSets& part : parts) all.append(part);
  return std::move(all).finish();
}

FeatureSets selected(const FeatureSets& sets, std::span<const Index> listed,
                     const MemoryBudget& budget) {
  return concatenate(slices_of(sets, listed), budget);
}

FeatureSets converted(const FeatureSets& sets, Element wider, const MemoryBudget& budget) {
  const Index bytes = sets.row_count() * sets.dimension * size_of(wider);
  if (wider == sets.element || bytes <= budget.bytes) return sets.converted(wider);
  constexpr Index block_values = 1 << 16;  // They stay in the cache until they are written.
  const Index block = std::max<Index>(block_values / sets.dimension, 1);
  SpillBuffer values(budget, bytes);
  for (Index first = 0; first < sets.row_count(); first += block) {
    const Index count = std::min(block, sets.row_count() - first);
    const FeatureSets rows{
        sets.element, sets.dimension,
        sets.descriptors.slice(first * sets.row_bytes(), count * sets.row_bytes()),
        std::vector<Index>{0, count}};
    values.append(rows.converted(wider).descriptors);
  }
  FeatureSets result = sets;
  result.element = wider;
  result.descriptors = std::move(values).finish();
  return result;
}

}  // namespace relspace
