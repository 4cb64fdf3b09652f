// A set reaches few of a tree's nodes. So the intersection walks the occupied nodes of one set,
// and meets a panel of other sets in the lanes of its vectors.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "base/vectorized.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/centres.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/pyramid.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/dispatch.hpp"

#ifndef RELSPACE_PYRAMID_TYPES
#define RELSPACE_PYRAMID_TYPES
namespace relspace::cpu {
namespace {

constexpr Index panel_width = 64;

// One node's counts in each set of a panel.
struct alignas(64) PanelRow {
  std::int32_t counts[panel_width];
};

struct Bin {
  std::int32_t node;
  std::int32_t count;
  std::int32_t gain;
};

using Matches = std::array<double, panel_width>;

}  // namespace
}  // namespace relspace::cpu
#endif

HWY_BEFORE_NAMESPACE();
namespace relspace::cpu::HWY_NAMESPACE {
namespace {

// Needs the set's match with itself, which no other exceeds, to fit 31 bits.
Matches match_narrow(std::span<const Bin> bins, const PanelRow* panel) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr hn::CappedTag<std::int32_t, 16> integers;
  constexpr Index lanes = hn::MaxLanes(integers);
  hn::Vec<decltype(integers)> sums[panel_width / lanes];
  for (auto& sum : sums) sum = Zero(integers);
  for (const Bin& bin : bins) {
#pragma GCC unroll 8
    for (Index v = 0; v < panel_width / lanes; ++v) {
      const auto theirs = Load(integers, panel[bin.node].counts + v * lanes);
      sums[v] = Add(sums[v], Mul(Min(theirs, Set(integers, bin.count)), Set(integers, bin.gain)));
    }
  }
  PanelRow row;
  for (Index v = 0; v < panel_width / lanes; ++v) Store(sums[v], integers, row.counts + v * lanes);
  Matches matches;
  std::copy_n(row.counts, panel_width, matches.begin());
  return matches;
}

}  // namespace
}  // namespace relspace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relspace::cpu {
namespace {

Matches match_wide(std::span<const Bin> bins, const PanelRow* panel) {
  Matches matches;
  for (Index j = 0; j < panel_width; ++j) {
    Index sum = 0;
    for (const Bin& bin : bins) {
      sum += Index{bin.gain} * std::min(bin.count, panel[bin.node].counts[j]);
    }
    matches[j] = static_cast<double>(sum);
  }
  return matches;
}

RELSPACE_VECTORIZED double own_match(std::span<const std::int32_t> counts,
                                     std::span<const std::int32_t> gains) {
  Index sum = 0;
  for (size_t node = 0; node < gains.size(); ++node) sum += Index{gains[node]} * counts[node];
  return static_cast<double>(sum);
}

// A product of 0, from an empty set, comes with no match.
RELSPACE_VECTORIZED void normalise(const Matches& shared, double own, const Matches& theirs,
                                   std::span<float> out) {
#pragma omp simd
  for (size_t j = 0; j < out.size(); ++j) {
    const double product = own * theirs[j];
    out[j] = static_cast<float>(shared[j] / std::sqrt(product > 1 ? product : 1));
  }
}

struct SparseSet {
  std::vector<Bin> bins;
  double own = 0;
};

SparseSet sparse(std::span<const std::int32_t> counts, std::span<const std::int32_t> gains) {
  SparseSet set{{}, own_match(counts, gains)};
  const Index occupied = std::ranges::count_if(counts, [](auto count) { return count > 0; });
  set.bins.resize(occupied);
  for (std::int32_t node = 0, next = 0; next < occupied; next += counts[node++] > 0) {
    set.bins[next] = {node, counts[node], gains[node]};  // No branch: it could not be predicted.
  }
  return set;
}

// The tree's inner nodes, each with the centres of its children.
class Descent {
 public:
  Descent(Isa isa, const TreeView& tree) : children_(tree.children), tables_(tree.centres.rows) {
    parallel_blocks(tree.centres.rows, 64, [&](Index first, Index nodes) {
      for (Index node = first; node < first + nodes; ++node) {
        const Index count = children_[node + 1] - children_[node];
        if (count > 0) tables_[node].emplace(isa, tree.centres.row_range(children_[node], count));
      }
    });
  }

  // Points that have reached the same node go on together, and share its table in the cache.
  void find_leaves(MatrixView<const float> points, std::int32_t* leaves) const {
    std::vector<std::pair<std::int32_t, std::vector<Index>>> waiting;
    waiting.emplace_back(0, first_indices(points.rows));
    std::vector<std::int32_t> nearest(points.rows);
    std::fill_n(leaves, points.rows, 0);
    while (!waiting.empty()) {
      const auto [node, rows] = std::move(waiting.back());
      waiting.pop_back();
      if (rows.empty() || !tables_[node]) continue;
      tables_[node]->assign(points, rows, nearest);
      const size_t first = waiting.size();
      for (auto child = children_[node]; child < children_[node + 1]; ++child) {
        waiting.push_back({child, {}});
      }
      for (size_t i = 0; i < rows.size(); ++i) {
        auto& [child, its_rows] = waiting[first + nearest[i]];
        leaves[rows[i]] = child;
        if (tables_[child]) its_rows.push_back(rows[i]);
      }
    }
  }

 private:
  std::span<const std::int32_t> children_;
  std::vector<std::optional<Centres>> tables_;
};

class Pyramid : public PyramidKernels {
 public:
  explicit Pyramid(Isa isa) : isa_(isa) {}

  void bin(MatrixView<const float> points, std::span<const Index> offsets, const TreeView& tree,
           MatrixView<std::int32_t> counts) const override {
    const Descent descent(isa_, tree);
    std::vector<std::int32_t> leaves(points.rows);
    parallel_blocks(points.rows, 1024, [&](Index first, Index count) {
      descent.find_leaves(points.row_range(first, count), &leaves[first]);
    });
    parallel_for(counts.rows, [&](Index set) {
      const auto row = counts.row(set);
      std::ranges::fill(row, 0);
      for (Index i = offsets[set]; i < offsets[set + 1]; ++i) ++row[leaves[i]];
      for (Index node = counts.columns - 1; node >= 0; --node) {
        for (Index c = tree.children[node]; c < tree.children[node + 1]; ++c) row[node] += row[c];
      }
    });
  }

  void intersect(MatrixView<const std::int32_t> a, MatrixView<const std::int32_t> b,
                 std::span<const std::int32_t> gains, MatrixView<float> out) const override {
    parallel_blocks(a.rows, 1024, [&](Index first_row, Index rows) {
      std::vector<SparseSet> sets(rows);
      parallel_for(rows, [&](Index i) { sets[i] = sparse(a.row(first_row + i), gains); });
      parallel_blocks(b.rows, panel_width, [&](Index first, Index count) {
        meet_panel(sets, b.row_range(first, count), gains,
                   out.row_range(first_row, rows).column_range(first, count));
      });
    });
  }

 private:
  void meet_panel(std::span<const SparseSet> sets, MatrixView<const std::int32_t> others,
                  std::span<const std::int32_t> gains, MatrixView<float> out) const {
    std::vector<PanelRow> panel(gains.size());
    Matches own{};
    for (Index j = 0; j < others.rows; ++j) {
      own[j] = own_match(others.row(j), gains);
      for (Index node = 0; node < others.columns; ++node) panel[node].counts[j] = others(j, node);
    }
    for (Index i = 0; i < out.rows; ++i) {
      const SparseSet& set = sets[i];
      const bool narrow = set.own <= std::numeric_limits<std::int32_t>::max();
      const auto match = narrow ? RELSPACE_FOR_ISA(isa_, match_narrow) : match_wide;
      const Matches shared = match(set.bins, panel.data());
      normalise(shared, set.own, own, out.row(i));
    }
  }

  Isa isa_;
};

}  // namespace

std::unique_ptr<PyramidKernels> make_pyramid(Isa isa) { return std::make_unique<Pyramid>(isa); }

}  // namespace relspace::cpu
#endif
