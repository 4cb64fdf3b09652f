#include "kernels/cuda/box_tree.hpp"

#include "kernels/cuda/elements.cuh"
#include "kernels/cuda/ranks.cuh"

namespace relspace::cuda {
namespace {

struct alignas(16) Point {
  float at[box_dimension];
  int row;  // Within its set.
};

// Written in fixed point, two floats first differ in the bit of this exponent. Signs come first.
__device__ __forceinline__ int exponent_of_difference(float x, float y) {
  constexpr int beyond_all = 512;
  const unsigned a = __float_as_uint(x);
  const unsigned b = __float_as_uint(y);
  if (a == b) return -beyond_all;
  if (((a ^ b) & sign_bit) != 0) return beyond_all;
  const int exponent = max(static_cast<int>(max(a, b) >> 23 & 0xff), 1);
  return exponent - max(__clz(static_cast<int>(a ^ b)) - 8, 0);
}

// The Z order of Connor and Kumar (2010). It needs no grid, and so suits any scale and any outlier.
__device__ __forceinline__ bool precedes(const Point& a, const Point& b) {
  int highest = exponent_of_difference(0, 0);
  bool result = a.row < b.row;
#pragma unroll
  for (int k = 0; k < box_dimension; ++k) {
    const int exponent = exponent_of_difference(a.at[k], b.at[k]);
    if (exponent > highest) result = rank_of(a.at[k]) < rank_of(b.at[k]);
    highest = max(highest, exponent);
  }
  return result;
}

// Merges each set's sorted runs of `width` points in pairs. A point finds its place in the other
// run by bisection.
void merge_runs(Stream& stream, const Side& all, const Point* from, Point* to, int width) {
  for_each(stream, all.row_count, [=] __device__(Index thread) {
    const int row = static_cast<int>(thread);
    const int start = all.start(all.set_of(row));
    const int size = all.size(all.set_of(row));
    const int i = row - start;
    if (i >= size) return;
    const Point own = from[row];
    const int other = (i & -width) ^ width;
    int before = 0;
    for (int end = min(width, size - other); before < end;) {
      const int middle = (before + end) / 2;
      const Point rival = from[start + other + middle];
      if (precedes(rival, own)) {
        before = middle + 1;
      } else {
        end = middle;
      }
    }
    to[start + (i & ~width) + before] = own;
  });
}

Buffer<Point> sorted_points(Stream& stream, const Side& all) {
  Buffer<Point> sorted = stream.allocate<Point>(all.row_count);
  Buffer<Point> spare = stream.allocate<Point>(all.row_count);
  Point* points = sorted.get();
  for_each(stream, all.row_count, [=] __device__(Index row) {
    Point point{{}, static_cast<int>(row) - all.start(all.set_of(static_cast<int>(row)))};
#pragma unroll
    for (int k = 0; k < box_dimension; ++k) {
      if (k < all.dimension) point.at[k] = float_at(all, row, k);
    }
    points[row] = point;
  });
  for (int width = 1; width < all.largest_set; width *= 2) {
    merge_runs(stream, all, sorted.get(), spare.get(), width);
    std::swap(sorted, spare);
  }
  return sorted;
}

__device__ __forceinline__ Box box_of(const Point& point, Element element) {
  Box box{{}, {}, point.row};
#pragma unroll
  for (int k = 0; k < box_dimension; ++k) {
    // A double lies within one step of the float that it was rounded to.
    const bool rounded = element == Element::float64;
    box.low[k] = rounded ? nextafterf(point.at[k], -infinity) : point.at[k];
    box.high[k] = rounded ? nextafterf(point.at[k], infinity) : point.at[k];
  }
  return box;
}

__device__ __forceinline__ Box around_lanes(Box box) {
#pragma unroll
  for (int k = 0; k < box_dimension; ++k) {
    box.low[k] = least_of_lanes(box.low[k]);
    box.high[k] = -least_of_lanes(-box.high[k]);
  }
  box.first_row = least_of_lanes(box.first_row);
  return box;
}

// A box is made by the warp of the granule at which it starts. Spare lanes repeat the last part.
void make_boxes(Stream& stream, const Side& all, int level, const Point* points, const Box* below,
                Box* boxes) {
  for_each_warp(stream, all.row_count / granule, [=] __device__(Index i) {
    const int set = all.set_of(static_cast<int>(i) * granule);
    const int start = all.start(set);
    const int first = static_cast<int>(i) * granule - start;
    if (first % (1 << branch_bits * level) != 0) return;
    const int part_bits = branch_bits * (level - 1);
    const int part = min((first >> part_bits) + lane_number(), (all.size(set) - 1) >> part_bits);
    const Box box =
        around_lanes(level == 1 ? box_of(points[start + part], all.element)
                                : below[BoxTree::first_box(level - 1, set, start) + part]);
    if (lane_number() == 0)
      boxes[BoxTree::first_box(level, set, start) + (first >> branch_bits * level)] = box;
  });
}

}  // namespace

OwnedTree make_tree(Stream& stream, const Side& all) {
  const Buffer<Point> sorted = sorted_points(stream, all);
  const Buffer<Piece> owned_rows = stream.allocate<Piece>(Index{all.row_count} * all.pieces);
  const Buffer<int> owned_numbers = stream.allocate<int>(all.row_count);
  const Point* points = sorted.get();
  Piece* rows = owned_rows.get();
  int* numbers = owned_numbers.get();
  for_each(stream, all.row_count, [=] __device__(Index thread) {
    const int row = static_cast<int>(thread);
    if (all.is_padding(row)) return;
    numbers[row] = points[row].row;
    const Piece* from = all.row(all.start(all.set_of(row)) + points[row].row);
    for (int i = 0; i < all.pieces; ++i) rows[thread * all.pieces + i] = from[i];
  });

  OwnedTree made{{rows, numbers}, {owned_rows, owned_numbers}};
  for (int level = 1; level <= box_levels; ++level) {
    const Buffer<Box> boxes =
        stream.allocate<Box>(BoxTree::first_box(level, all.set_count, all.row_count));
    make_boxes(stream, all, level, points, level == 1 ? nullptr : made.tree.boxes[level - 2],
               boxes.get());
    made.tree.boxes[level - 1] = boxes.get();
    made.owners.push_back(boxes);
  }
  return made;
}

}  // namespace relspace::cuda
