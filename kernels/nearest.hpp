// The nearest-feature kernel: for each row of one set, the best row of another.
#pragma once

#include <relspace/sets.hpp>

#include <functional>

namespace relspace {

enum class Measure {
  distance,          // The least Euclidean distance.
  squared_distance,  // Its square.
  dot,               // The largest dot product.
  hamming,           // The fewest bits that differ. Rows are uint8.
};

enum class Fold { mean, max, sum };

inline constexpr Index max_neighbors = 64;

// Sets in a back end's own layout and memory. Immutable: threads may share them.
class PackedSets {
 public:
  explicit PackedSets(FeatureSets sets) : source(std::move(sets)) {}
  virtual ~PackedSets() = default;

  const FeatureSets source;
};

// Sets [first, first + count).
struct SetRange {
  const PackedSets* packed = nullptr;
  Index first = 0;
  Index count = packed->source.size() - first;

  Index first_row() const { return packed->source.offsets[first]; }
  Index row_count() const { return packed->source.offsets[first + count] - first_row(); }
};

// What is wanted of one direction, from the rows of the query sets to the target sets. A view
// without data is not computed. Any strides will do. Paired, each view has one column.
struct NearestOutput {
  MatrixView<float> values;          // (query rows, target sets)
  MatrixView<std::int32_t> indices;  // The same shape: which row of the target; the first on a tie.
  MatrixView<float> folded;          // (query sets, target sets): `values` over each query set
  Fold fold = Fold::mean;

  bool wanted() const { return values.data || indices.data || folded.data; }
};

struct NearestTask {
  SetRange a;
  SetRange b;
  Measure measure = Measure::distance;
  bool paired = false;     // Set i of `a` meets set i of `b` alone.
  NearestOutput forward;   // Queries from `a`, targets from `b`.
  NearestOutput backward;  // Queries from `b`, targets from `a`; from the same products.
  // May be called now and then, from any thread. It can end a long task by throwing, so a task
  // that has one is never queued.
  std::function<void()> checkpoint;
  // How many rows of each target set a query row gets, the best first and the lower number on a
  // tie. Place k of target set s is column s * neighbors + k; places that the set has no row for
  // are as against an empty target. Above 1, only the forward values and indices may be wanted.
  Index neighbors = 1;
};

// Callers check that both sides have one dimension, types that mix, and finite values.
//
// Empty:  against an empty target the value is infinity (for `dot`, minus infinity) and the index
//         is -1. A fold from or to an empty set is that infinity too.
// 8 bits: sums are exact integers n, by which rows are ranked. A value is float(n), or
//         float(sqrt(double(n))). Folds add those floats exactly, and round through double to
//         float. So every back end gives the same bits.
// Floats: a distance is that of the row found nearest by differences of the values as given:
//         within 1e-4 relative of float64, exactly 0 for an equal row. On one back end, a result
//         depends on its two sets alone: not on direction, batch or thread count. On a GPU,
//         dot products of 16-bit rows, and their means and sums, may come straight from the tensor
//         cores, where that keeps the bound.
class NearestKernels {
 public:
  virtual ~NearestKernels() = default;
  // Whether sets of these types can meet as they are, with the results of both widened to one.
  virtual bool mixes(Element a, Element b) const { return a == b; }
  virtual std::unique_ptr<PackedSets> pack(const FeatureSets& sets) const = 0;
  // For the sets of one search, which packs them as it goes. So a GPU does not wait here.
  virtual std::unique_ptr<PackedSets> pack_once(const FeatureSets& sets) const {
    return pack(sets);
  }
  virtual void nearest(const NearestTask& task) const = 0;
};

}  // namespace relspace
