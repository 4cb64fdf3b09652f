#include "base/sets_builder.hpp"

#include <array>

#include "base/text.hpp"

namespace relspace {
namespace {

enum ColumnNumber { descriptors, positions, sizes, channels, colours, column_count };

std::array<Bytes, column_count> columns_of(const FeatureSets& sets) {
  const auto bytes = [](const auto& array) { return std::as_bytes(std::span(array)); };
  return {bytes(sets.descriptors), bytes(sets.positions), bytes(sets.sizes), bytes(sets.channels),
          bytes(sets.colours)};
}

}  // namespace

SetsBuilder::SetsBuilder(const MemoryBudget& budget, std::span<const FeatureSets> expected) {
  for (int c = 0; c < column_count; ++c) {
    Index bytes = 0;
    for (const FeatureSets& part : expected) bytes += std::ssize(columns_of(part)[c]);
    columns_.push_back({SpillBuffer(budget, bytes)});
  }
}

void SetsBuilder::append(const FeatureSets& part) {
  const bool has_rows = part.row_count() > 0;
  if (offsets_.back() == 0 && (has_rows || shape_.dimension == 0)) {
    shape_ = {part.element, part.dimension};
  }
  require(!has_rows || (part.element == shape_.element && part.dimension == shape_.dimension),
          "sets of different types or dimensions (", shape_.dimension, " and ", part.dimension,
          ") cannot be joined");
  for (Index set = 0; set < part.size(); ++set) {
    offsets_.push_back(offsets_.back() + part.row_count(set));
  }
  const auto added = columns_of(part);
  for (int c = 0; c < column_count; ++c) {
    const bool needed = c == sizes ? part.size() > 0 : has_rows;
    if (needed && added[c].empty()) columns_[c] = {SpillBuffer({}), false};
    if (columns_[c].complete) columns_[c].values.append(added[c]);
  }
}

FeatureSets SetsBuilder::finish() && {
  const auto column = [&](int c) { return std::move(columns_[c].values).finish(); };
  return {shape_.element,
          shape_.dimension,
          column(descriptors),
          std::move(offsets_),
          column(positions).as<float>(),
          column(sizes).as<float>(),
          column(channels).as<std::int32_t>(),
          column(colours).as<std::uint8_t>()};
}

}  // namespace relspace
