// Joins feature sets piece by piece, on disk once they outgrow their budget.
#pragma once

#include <relspace/sets.hpp>

#include "base/spill_buffer.hpp"

namespace relspace {

class SetsBuilder {
 public:
  // The parts that are `expected`, if known, spare the copies that growing takes.
  explicit SetsBuilder(const MemoryBudget& budget, std::span<const FeatureSets> expected = {});

  // A part without rows fits any type and dimension.
  void append(const FeatureSets& part);
  // An optional array is kept if every part that needs it had it.
  FeatureSets finish() &&;

 private:
  struct Column {
    SpillBuffer values;
    bool complete = true;
  };

  FeatureSets shape_;
  std::vector<Index> offsets_{0};
  std::vector<Column> columns_;
};

}  // namespace relspace
