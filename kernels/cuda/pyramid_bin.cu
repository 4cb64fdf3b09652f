// Binning, level by level. Points are kept in the order of their nodes, so the 16 points of a warp
// mostly share one, and meet its children in one product on the tensor cores. Both are taken from
// the node's centre. Where rounding leaves the nearest child in doubt, differences decide.
#include "kernels/cuda/best.cuh"
#include "kernels/cuda/float_products.cuh"
#include "kernels/cuda/places.hpp"
#include "kernels/cuda/pyramid.hpp"
#include "kernels/cuda/staging.hpp"

namespace relspace::cuda {
namespace {

constexpr int parts = 2;

struct Place {
  int node;
  int rank;  // Among the node's points. It varies from run to run, and no count depends on it.
};

struct alignas(16) Visitor {
  int point;
  int set;
  Place place;
};

// The nodes near the root are counted most often, so each has a cache line of its own.
constexpr Index counter_of(Index node) {
  constexpr Index busy_nodes = 256;
  return node + 31 * (node < busy_nodes ? node : busy_nodes);
}

struct Descent {
  MatrixView<const float> points;
  MatrixView<const float> centres;
  const int* children;
  Columns<parts> columns;  // Each node's centre less its parent's.
  const float* norms;
  float scale;  // Of the norms, in a lower bound.
  MatrixView<std::int32_t> counts;
  int* sizes;    // Of the nodes, over all sets.
  Place* moves;  // For each visitor that is not at a leaf.

  __device__ bool is_leaf(int node) const { return children[node] == children[node + 1]; }

  // By the whole warp, for one point.
  __device__ int nearest_by_differences(int point, int node) const {
    Choice<float> best{.index = children[node]};
    for (int child = children[node]; child < children[node + 1]; ++child) {
      float sum = 0;
      for (Index k = lane_number(); k < points.columns; k += warp_size) {
        const float difference = at(points, point, k) - at(centres, child, k);
        sum += difference * difference;
      }
      best.offer({sum_lanes(sum), child});
    }
    return best.index;
  }

  // The nearest child of `node` for the lane's two points, or -1 if it is in doubt.
  __device__ void nearest_by_products(const Visitor (&own)[2], int node, int (&nearest)[2]) const {
    const int first = children[node];
    const int end = children[node + 1];
    LeastTwo best[2];
    float row_norms[2]{};
    for (int group = first / tile_columns * tile_columns; group < end; group += group_columns) {
      CentredRows rows{{&at(points, own[0].point, 0), &at(points, own[1].point, 0)},
                       &at(centres, node, 0),
                       static_cast<int>(points.columns)};
      GroupProducts sums{};
      rows.multiply(sums, columns, group);
      row_norms[0] = rows.norm(0);
      row_norms[1] = rows.norm(1);
#pragma unroll
      for (int i = 0; i < 4 * group_tiles; ++i) {
        const int child = group + i / 4 * tile_columns + own_column() + i % 2;
        const float bound = scale * (row_norms[i / 2 % 2] + norms[child]) - 2 * sums[i / 4][i % 4];
        best[i / 2 % 2].offer(child >= first && child < end ? bound : infinity, child);
      }
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const LeastTwo all =
          combine_lanes(best[half], [](LeastTwo x, LeastTwo y) { return x.merge(y), x; }, 4);
      const float most = all.score + 2 * (1 - scale) * (row_norms[half] + norms[all.row]) + tiny;
      nearest[half] = all.runner_up > most ? all.row : -1;
    }
  }

  // Finds the next node of 16 visitors from `first` on.
  __device__ void descend(const Visitor* visitors, Index first) const {
    Visitor own[2];
    bool waiting[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      own[half] = visitors[min(first + own_row(half), points.rows - 1)];
      waiting[half] = first + own_row(half) < points.rows && !is_leaf(own[half].place.node);
      if (waiting[half])
        prefetch_row(&at(points, own[half].point, 0), static_cast<int>(points.columns));
    }
    while (const unsigned lanes = lanes_with(waiting[0] || waiting[1])) {
      const int node =
          from_lane(waiting[0] ? own[0].place.node : own[1].place.node, first_lane_in(lanes));
      int nearest[2];
      nearest_by_products(own, node, nearest);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const bool here = waiting[half] && own[half].place.node == node;
        waiting[half] = waiting[half] && !here;
        const bool writes = here && lane_number() % 4 == 0;
        while (const unsigned doubts = lanes_with(writes && nearest[half] < 0)) {
          const int child =
              nearest_by_differences(from_lane(own[half].point, first_lane_in(doubts)), node);
          if (lane_number() == first_lane_in(doubts)) nearest[half] = child;
        }
        if (!writes) continue;
        atomicAdd(&at(counts, own[half].set, nearest[half]), 1);
        moves[first + own_row(half)] = {nearest[half],
                                        atomicAdd(sizes + counter_of(nearest[half]), 1)};
      }
    }
  }
};

// Puts every point at the root. `offsets` is on the device.
void start_at_root(Stream& stream, const Descent& descent, const Index* offsets,
                   Visitor* visitors) {
  const MatrixView<std::int32_t> counts = descent.counts;
  const Index points = descent.points.rows;
  const Index entries = counts.rows * counts.columns;
  const Index counters = counter_of(counts.columns);
  int* sizes = descent.sizes;
  for_each(stream, std::max({points, entries, counters}), [=] __device__(Index i) {
    if (i < counters) sizes[i] = 0;
    if (i < entries) {
      const Index set = i / counts.columns;
      at(counts, set, i % counts.columns) =
          i % counts.columns == 0 ? static_cast<int>(offsets[set + 1] - offsets[set]) : 0;
    }
    if (i >= points) return;
    const int point = static_cast<int>(i);
    visitors[i] = {
        point, static_cast<int>(run_with(offsets[0] + i, offsets, counts.rows)), {0, point}};
  });
}

void descend(Stream& stream, const Descent& descent, const Visitor* visitors, Index most_children) {
  // In a sparse part of the tree, a warp's points are all at different nodes.
  const Index values =
      granule * (granule + group_columns * divide_up(most_children + tile_columns, group_columns)) *
      descent.points.columns;
  const double seconds =
      static_cast<double>(values) * sizeof(float) / stream.gpu->tuning.cache_bytes;
  for_each_warp(stream, divide_up(descent.points.rows, granule), seconds,
                [=] __device__(Index i) { descent.descend(visitors, i * granule); });
}

// The points of a node's children take the places that the node's had.
void regroup(Stream& stream, const Descent& descent, const Visitor* from, Visitor* to) {
  for_each(stream, descent.points.rows, [=] __device__(Index i) {
    Visitor visitor = from[i];
    const Place old = visitor.place;
    Index place = i;
    if (!descent.is_leaf(old.node)) {
      visitor.place = descent.moves[i];
      place += visitor.place.rank - old.rank;
      for (int sibling = descent.children[old.node]; sibling < visitor.place.node; ++sibling) {
        place += descent.sizes[counter_of(sibling)];
      }
    }
    to[place] = visitor;
  });
}

}  // namespace

void bin_batch(Stream& stream, MatrixView<const float> points, std::span<const Index> offsets,
               const TreeView& tree, MatrixView<std::int32_t> counts) {
  const Index nodes = tree.centres.rows;
  std::vector<int> parents(nodes);
  Index most_children = 0;
  for (int node = 0; node < nodes; ++node) {
    std::fill(parents.begin() + tree.children[node], parents.begin() + tree.children[node + 1],
              node);
    most_children = std::max<Index>(most_children, tree.children[node + 1] - tree.children[node]);
  }

  Places places;
  const auto offsets_place = places.add<Index>(std::ssize(offsets));
  const auto children_place = places.add<int>(nodes + 1);
  const auto parents_place = places.add<int>(nodes);
  const Index table_bytes = places.size;
  const auto sizes_place = places.add<int>(counter_of(nodes));
  const auto moves_place = places.add<Place>(points.rows);
  const auto visitors_place = places.add<Visitor>(2 * points.rows);
  const Buffer<std::byte> owner = stream.allocate<std::byte>(places.size);
  std::byte* memory = owner.get();
  stream.upload(memory, table_bytes, [&](std::byte* to) {
    std::ranges::copy(offsets, offsets_place.in(to));
    std::ranges::copy(tree.children, children_place.in(to));
    std::ranges::copy(parents, parents_place.in(to));
  });
  const auto centres = input(stream, tree.centres);
  const CentredColumns<parts> prepared(stream, centres.view, centres.view, parents_place.in(memory),
                                       nodes + group_columns);
  const Descent descent{
      points,
      centres.view,
      children_place.in(memory),
      prepared.columns,
      prepared.norms,
      static_cast<float>(term_scale(Measure::distance, points.columns, Rounding::parts)),
      counts,
      sizes_place.in(memory),
      moves_place.in(memory)};

  Visitor* visitors = visitors_place.in(memory);
  Visitor* spare = visitors + points.rows;
  start_at_root(stream, descent, offsets_place.in(memory), visitors);
  // The last node is on the lowest level.
  for (int node = static_cast<int>(nodes) - 1; node > 0; node = parents[node]) {
    descend(stream, descent, visitors, most_children);
    if (parents[node] == 0) break;
    regroup(stream, descent, visitors, spare);
    std::swap(visitors, spare);
  }
}

}  // namespace relspace::cuda
