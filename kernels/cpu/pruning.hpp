// Chooses between a sweep and a walk through box trees, for each pair of sets. Both give the same
// bits, so the choice may depend on anything.
#pragma once

#include "kernels/cpu/layout.hpp"
#include "kernels/cpu/walk.hpp"

namespace relspace::cpu {

class Pruner {
 public:
  Pruner(const NearestTask& task, const Sweeper& sweeper, bool tracking);

  // Whether sets of these sizes are worth ordering.
  bool may_pay(Index a_rows, Index b_rows) const;

  // Sets are numbered as packed. Returns false, with the minima as they were, if a sweep is faster.
  bool search(Index a_set, Index b_set, const MinimaView& of_a, const MinimaView& of_b) const;

 private:
  // Costs are in the time that a sweep without tracking takes for one pair of rows.
  double sweep_cost(Index a_rows, Index b_rows) const;
  double ordering_cost(Index a_rows, Index b_rows) const;
  double sampled_walk_cost(const TreeSearch& search) const;
  void walk(const TreeSearch& search) const;

  const NearestTask& task_;
  const CpuSets& a_;
  const CpuSets& b_;
  const Sweeper& sweeper_;
  bool tracking_;
};

}  // namespace relspace::cpu
