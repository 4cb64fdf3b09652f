#include "kernels/cuda/box_tree.hpp"

#include "kernels/cuda/elements.cuh"
#include "kernels/cuda/ranks.cuh"

namespace relspace::cuda {
namespace {

struct alignas(16) Point {
  float at[box_dimension];
  int row;  // Within its set.
};

// Sorting a segment cuts it into 2^this parts. Fewer would give squarer boxes, and take more sorts.
constexpr int cut_bits = 2;
constexpr int leaf_rows = 1 << branch_bits;

// Each set's points, in segments of 2^bits that are each sorted along an axis of their own.
struct Segments {
  Side all;
  int bits;
  int* axes;

  __device__ int& axis(int set, int point) const {
    return axes[(all.start(set) >> bits) + set + (point >> bits)];
  }
};

__device__ __forceinline__ Key key_along(int axis, const Point& point) {
  return key_of(rank_of(axis == 0   ? point.at[0]
                        : axis == 1 ? point.at[1]
                                    : point.at[2]),
                point.row);
}

// The axis along which 32 of a segment's points spread most. The warp of its first granule looks.
void choose_axes(Stream& stream, const Segments& segments, const Point* points) {
  for_each_warp(stream, segments.all.row_count / granule, [=] __device__(Index i) {
    const Side& all = segments.all;
    const int row = static_cast<int>(i) * granule;
    const int set = all.set_of(row);
    const int first = row - all.start(set);
    if (first % (1 << segments.bits) != 0) return;
    const Index count = min(1 << segments.bits, all.size(set) - first);
    const Point point = points[row + count * lane_number() / warp_size];
    Choice<float> widest{.index = 0};
#pragma unroll
    for (int k = 0; k < box_dimension; ++k)
      widest.offer({least_of_lanes(point.at[k]) + least_of_lanes(-point.at[k]), k});
    if (lane_number() == 0) segments.axis(set, first) = widest.index;
  });
}

// A step of a merge sort, which leaves sorted runs of `width` points. A point finds its place among
// the first 32 by counting, and later in the other half of its run by bisection.
void sort_runs(Stream& stream, const Segments& segments, const Point* from, Point* to, int width) {
  for_each(stream, segments.all.row_count, [=] __device__(Index row) {
    const Side& all = segments.all;
    const int set = all.set_of(static_cast<int>(row));
    const int i = static_cast<int>(row) - all.start(set);
    if (i >= all.size(set)) return;
    const int axis = segments.axis(set, i);
    const Point own = from[row];
    const int in_run = i & (width - 1);
    const int count = min(width, all.size(set) - (i - in_run));
    const auto precedes = [&](int other) {
      return key_along(axis, Point(from[row - in_run + other])) < key_along(axis, own);
    };
    int place = 0;
    if (width == leaf_rows) {
      for (int other = 0; other < count; ++other) place += precedes(other) ? 1 : 0;
    } else {
      const int half = width / 2;
      const int other_half = in_run < half ? half : 0;
      for (int end = min(half, count - other_half); place < end;) {
        const int middle = (place + end) / 2;
        precedes(other_half + middle) ? place = middle + 1 : end = middle;
      }
      place += in_run & (half - 1);
    }
    to[row - in_run + place] = own;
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
  const Buffer<int> axes = stream.allocate<int>(all.row_count / leaf_rows + all.set_count);
  for (int bits = std::bit_width<unsigned>(all.largest_set - 1); bits > branch_bits;
       bits -= cut_bits) {
    const Segments segments{all, bits, axes.get()};
    choose_axes(stream, segments, sorted.get());
    for (int run_bits = branch_bits; run_bits <= bits; ++run_bits) {
      sort_runs(stream, segments, sorted.get(), spare.get(), 1 << run_bits);
      std::swap(sorted, spare);
    }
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
