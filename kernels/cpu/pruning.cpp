#include "kernels/cpu/pruning.hpp"

#include <cmath>

#include "base/parallel.hpp"
#include "kernels/cpu/results.hpp"

namespace relspace::cpu {
namespace {

constexpr Index fewest_rows = 256;
constexpr double stake = 1.0 / 24;  // The share of a sweep's time that may go to a vain ordering.

// For a query among normally distributed rows, which fill all their dimensions.
double default_walk_cost(Index dimension) {
  return 160 + std::ldexp(50, static_cast<int>(dimension));
}

// Whether a query finds a few rows all about equally far, as from the centre of a sphere.
bool looks_flat(const FeatureSets& queries, Index query_set, const FeatureSets& targets,
                Index set) {
  const Index query = queries.offsets[query_set] + queries.row_count(query_set) / 2;
  std::array<double, 16> squared;
  for (Index i = 0; i < std::ssize(squared); ++i) {
    const Index row = targets.offsets[set] + i * targets.row_count(set) / std::ssize(squared);
    squared[i] = squared_distance(queries, query, targets, row);
  }
  return 2 * std::ranges::min(squared) > std::ranges::max(squared);
}

}  // namespace

Pruner::Pruner(const NearestTask& task, const Sweeper& sweeper, bool tracking)
    : task_(task),
      a_(sets_of(task.a)),
      b_(sets_of(task.b)),
      sweeper_(sweeper),
      tracking_(tracking) {}

double Pruner::sweep_cost(Index a_rows, Index b_rows) const {
  return static_cast<double>(a_rows * b_rows) * (tracking_ ? 1.5 : 1);
}

// A pair bears its share of each set's ordering. The constants are fitted to timings.
double Pruner::ordering_cost(Index a_rows, Index b_rows) const {
  const double for_a_level = static_cast<double>(sweeper_.width) *
                             (0.25 + 8.5 / static_cast<double>(a_.source.dimension + 1));
  const auto borne = [&](Index rows, Index other_rows, const SetRange& others) {
    const Index all_others = task_.paired ? other_rows : others.row_count();
    const double for_a_row = for_a_level * std::log2(rows);
    return for_a_row * static_cast<double>(rows * other_rows) / static_cast<double>(all_others);
  };
  return borne(a_rows, b_rows, task_.b) + borne(b_rows, a_rows, task_.a);
}

bool Pruner::may_pay(Index a_rows, Index b_rows) const {
  if (std::min(a_rows, b_rows) < fewest_rows || !a_.aligned()) return false;
  if (a_.lanes(task_.measure == Measure::dot).encoding.form != Form::differences) return false;
  const auto queries = static_cast<double>(a_rows + (task_.backward.wanted() ? b_rows : 0));
  const double ordering = ordering_cost(a_rows, b_rows);
  // In more dimensions, the hope is that the rows lie on a surface.
  const double cost = std::min(ordering + queries * default_walk_cost(a_.source.dimension),
                               ordering / stake + queries * default_walk_cost(4));
  return cost * (a_.source.element == Element::float64 ? 1.5 : 1) < sweep_cost(a_rows, b_rows);
}

double Pruner::sampled_walk_cost(const TreeSearch& search) const {
  const Index queries = search.queries.levels[0].count;
  const Index vectors = divide_up(queries, sweeper_.width);
  const Index samples = std::clamp<Index>(vectors / 128, 2, 32);
  Index steps = 0;
  for (Index i = 0; i < samples; ++i) {
    steps += walk_vector(sweeper_.isa, search, (2 * i + 1) * vectors / (2 * samples));
  }
  return static_cast<double>(steps * queries) / static_cast<double>(samples);
}

void Pruner::walk(const TreeSearch& search) const {
  const Index vectors = divide_up(search.queries.levels[0].count, sweeper_.width);
  const Index block = std::min<Index>(divide_up(vectors, thread_count()), 64);
  parallel_blocks(vectors, block, [&](Index first, Index count) {
    if (task_.checkpoint) task_.checkpoint();
    for (Index i = first; i < first + count; ++i) walk_vector(sweeper_.isa, search, i);
  });
}

bool Pruner::search(Index a_set, Index b_set, const MinimaView& of_a,
                    const MinimaView& of_b) const {
  const FeatureSets& a = a_.source;
  const FeatureSets& b = b_.source;
  const bool both_ways = task_.backward.wanted();
  if (!may_pay(a.row_count(a_set), b.row_count(b_set))) return false;
  const double sweep = sweep_cost(a.row_count(a_set), b.row_count(b_set));
  if (ordering_cost(a.row_count(a_set), b.row_count(b_set)) > stake * sweep &&
      (looks_flat(a, a_set, b, b_set) || (both_ways && looks_flat(b, b_set, a, a_set)))) {
    return false;
  }
  TreeSearch forward{a, b, a_.tree(a_set), b_.tree(b_set), tracking_};
  TreeSearch backward{b, a, forward.target, forward.queries, tracking_};
  if (sampled_walk_cost(forward) + (both_ways ? sampled_walk_cost(backward) : 0) > 0.9 * sweep) {
    return false;
  }
  forward.minima = of_a;
  backward.minima = of_b;
  walk(forward);
  if (both_ways) walk(backward);
  return true;
}

}  // namespace relspace::cpu
