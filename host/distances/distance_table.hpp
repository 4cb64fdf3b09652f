// The table of distances between two collections, filled in tiles that fit the job's memory.
#pragma once

#include <relspace/distances.hpp>

#include "host/runtime/job.hpp"

namespace relspace {

struct Span {
  Index first = 0;
  Index count = 0;

  Index end() const { return first + count; }
};

inline bool two_way(Reduce reduce) {
  return reduce == Reduce::chamfer || reduce == Reduce::hausdorff;
}

// The same sets, copied if they lie on the device.
FeatureSets on_host(FeatureSets sets, const Backend& backend);

// Hands out runs of sets, packed as any element type that holds their values.
class SetPacker {
 public:
  struct Packed {
    std::shared_ptr<const PackedSets> owner;
    SetRange range;
  };

  // With `keep`, all sets are packed at once and kept; else each run is packed when asked for.
  SetPacker(FeatureSets sets, const Backend& backend, bool keep)
      : sets_(std::move(sets)), backend_(backend), keep_(keep) {}

  const FeatureSets& sets() const { return sets_; }
  const Backend& backend() const { return backend_; }
  bool keeps() const { return keep_; }
  Packed pack(Span sets, Element element) const;

 private:
  FeatureSets sets_;
  const Backend& backend_;
  bool keep_;
  mutable std::mutex mutex_;
  mutable std::map<Element, std::shared_ptr<const PackedSets>> kept_;
};

// The narrowest type that holds the values of both.
Element common_element(Element a, Element b);

// The most that a row takes once it is widened to `element` and packed.
Index packed_row_bytes(const FeatureSets& sets, Element element);

bool same_sets(const FeatureSets& a, const FeatureSets& b);

// Its arguments are already checked. An entry is the same in whichever block it is computed.
class DistanceTable {
 public:
  // Each distance is multiplied by `unit`: the step of quantised sets.
  DistanceTable(const Job& job, FeatureSets a, std::shared_ptr<const SetPacker> b,
                const DistanceOptions& options, double unit);

  Index rows() const { return shape_[0]; }
  Index columns() const { return shape_[1]; }
  Index row_bytes() const;   // Of the results, and of what finding them takes.
  Index block_rows() const;  // How many rows the job can hold at a time.

  // Computes these rows of the table, and advances `stage` by their number.
  void fill(Span rows, const DistanceViews& out, Stage& stage) const;

 private:
  class Filling;

  FeatureSets queries_for(Span rows) const;
  Span sets_for(Span rows) const;

  const Job& job_;
  FeatureSets a_;
  std::shared_ptr<const SetPacker> b_;
  DistanceOptions options_;
  double unit_;
  std::array<Index, 2> shape_;
};

}  // namespace relspace
