// The two ways to do a nearest-feature task. Where both apply, they give the same bits.
#pragma once

#include "base/parallel.hpp"
#include "kernels/cpu/layout.hpp"

namespace relspace::cpu {

// Takes each row's least key while the tile is in registers. It needs keys that are final, and one
// neighbour; and for `backward`, the sets of `a` aligned.
void search_by_minima(const NearestTask& task, const Sweeper& sweeper, Form form);

// Stores the keys of a small block at a time, and selects from them. It can do any task.
void search_by_tables(const NearestTask& task, const Sweeper& sweeper);

// Vector operations in one cell of a large meeting: a few hundred microseconds.
inline constexpr Index cell_steps = 1 << 21;

// Calls meet(group, targets) from several threads, so that each group of query sets meets every
// target set once. Paired, a group is one set, and meets its own target.
inline void share_out(const NearestTask& task, Index groups, Index steps, const auto& meet) {
  constexpr Index item_steps = 1 << 18;  // Short, so that a thread that wakes late gets its share.
  if (groups == 1 && steps < 2 * item_steps) return meet(0, Span{0, task.b.count});
  // Runs of targets: long, so that a group stays in the cache, yet enough for every thread.
  const Index targets = task.paired ? 1 : task.b.count;
  const Index items = std::clamp<Index>(steps / item_steps, 1, 32 * thread_count());
  const Index run = divide_up(targets, divide_up(items, groups));
  const Index runs = divide_up(targets, run);
  parallel_for(groups * runs, [&](Index item) {
    const Index first = item % runs * run;
    meet(item / runs, Span{task.paired ? item : first, std::min(run, targets - first)});
  });
}

}  // namespace relspace::cpu
