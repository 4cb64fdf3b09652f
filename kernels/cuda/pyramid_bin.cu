// Binning. With the nodes numbered depth first, a node's subtree is a range of numbers. Each point
// descends to a leaf and gets the key (set, leaf's number). Among the sorted keys, the points of a
// set that pass through a node are then a range, which two binary searches count.
#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/pyramid.hpp"
#include "kernels/cuda/staging.hpp"
#include "kernels/cuda/thrust_policy.cuh"

namespace relspace::cuda {
namespace {

struct Node {
  int first_child;
  int end_child;
  int number;
  int subtree;  // How many nodes it has, itself included.
};

std::vector<Node> numbered_nodes(std::span<const std::int32_t> children) {
  std::vector<Node> nodes(children.size() - 1);
  for (Index b = std::ssize(nodes) - 1; b >= 0; --b) {
    nodes[b] = {children[b], children[b + 1], 0, 1};
    for (int c = children[b]; c < children[b + 1]; ++c) nodes[b].subtree += nodes[c].subtree;
  }
  for (const Node& node : nodes) {
    for (int c = node.first_child, next = node.number + 1; c < node.end_child; ++c) {
      nodes[c].number = next;
      next += nodes[c].subtree;
    }
  }
  return nodes;
}

// A warp descends with one point, and each lane measures a child. `centres` lies in columns.
__device__ int leaf_of(const float* point, const Node* nodes, MatrixView<float> centres) {
  Node node = nodes[0];
  while (node.first_child < node.end_child) {
    Choice<float> best;
    for (int child = node.first_child + lane_number(); child < node.end_child; child += warp_size) {
      float sum = 0;
      for (Index k = 0; k < centres.columns; ++k) {
        const float difference = point[k] - at(centres, child, k);
        sum += difference * difference;
      }
      best.offer({sum, child});
    }
    const int choice = choice_of_lanes(best);
    node = nodes[choice < node.end_child ? choice : node.first_child];  // NaN chooses nothing.
  }
  return node.number;
}

}  // namespace

void bin_batch(Stream& stream, MatrixView<const float> points, std::span<const Index> offsets,
               const TreeView& tree, MatrixView<std::int32_t> counts) {
  const auto owned_centres =
      new_matrix<float>(stream, tree.centres.rows, tree.centres.columns, true);
  copy_in(stream, owned_centres.view, tree.centres);
  const Buffer<Node> owned_nodes = stream.upload(numbered_nodes(tree.children));
  const Buffer<Index> owned_offsets = stream.upload(std::vector(offsets.begin(), offsets.end()));
  const Buffer<unsigned> owned_keys = stream.allocate<unsigned>(points.rows);
  const MatrixView<float> centres = owned_centres.view;
  const Node* nodes = owned_nodes.get();
  const Index* starts = owned_offsets.get();
  unsigned* keys = owned_keys.get();

  for_each_warp(stream, points.rows, [=] __device__(Index i) {
    const int leaf = leaf_of(&at(points, i, 0), nodes, centres);
    if (lane_number() != 0) return;
    const Index* next =
        thrust::upper_bound(thrust::seq, starts, starts + counts.rows, starts[0] + i);
    keys[i] = static_cast<unsigned>((next - 1 - starts) * counts.columns + leaf);
  });
  with_thrust(stream, [&](const auto& policy) { thrust::sort(policy, keys, keys + points.rows); });
  for_each(stream, counts.rows * counts.columns, [=] __device__(Index i) {
    const Index set = i / counts.columns;
    const Node node = nodes[i % counts.columns];
    const auto keys_below = [&](int number) {
      return thrust::lower_bound(thrust::seq, keys + (starts[set] - starts[0]),
                                 keys + (starts[set + 1] - starts[0]),
                                 static_cast<unsigned>(set * counts.columns + number));
    };
    at(counts, set, i % counts.columns) =
        static_cast<std::int32_t>(keys_below(node.number + node.subtree) - keys_below(node.number));
  });
}

}  // namespace relspace::cuda
