// The two searches of floats off the tensor cores.
#include <algorithm>
#include <cmath>

#include "kernels/cuda/blas.hpp"
#include "kernels/cuda/elements.cuh"
#include "kernels/cuda/scan.cuh"

namespace relspace::cuda {
namespace {

constexpr int scan_steps = 16;  // Instructions that scan a pair in both directions.

using EdgeOfA = Edge<RowsOfA, float>;
using EdgeOfB = Edge<RowsOfB, float>;

// Sums of products, or of squared differences. A difference is taken in the rows' own precision.
// For one half of the lane's rows of `b`: the addresses of all would not fit the registers.
template <class T, bool products, int half>
__device__ __forceinline__ void add_directly(const Search& search, int a_first, int b_first,
                                             Sums<float>& sums) {
  const int stride = search.a.pieces * static_cast<int>(sizeof(Piece) / sizeof(T));
  const T* a = row_as<T>(search.a, a_first + RowsOfA::lane_row());
  const T* b = row_as<T>(search.b, b_first + RowsOfB::lane_row());
#pragma unroll 1
  for (const T* end = a + search.a.dimension; a != end; ++a, ++b) {
    decltype(number(T{})) x[RowsOfA::count];
#pragma unroll
    for (int i = 0; i < RowsOfA::count; ++i) x[i] = number(a[RowsOfA::row(i) * stride]);
#pragma unroll
    for (int j = half * RowsOfB::count / 2; j < (half + 1) * RowsOfB::count / 2; ++j) {
      const auto y = number(b[RowsOfB::row(j) * stride]);
#pragma unroll
      for (int i = 0; i < RowsOfA::count; ++i) {
        const auto left = static_cast<float>(products ? x[i] : x[i] - y);
        sum_at(sums, i, j) =
            fmaf(left, products ? static_cast<float>(y) : left, sum_at(sums, i, j));
      }
    }
  }
}

__global__ void __launch_bounds__(search_threads)
    search_strip_directly(Search search, const Region* strips, float weight) {
  const Region strip = strips[blockIdx.x];
  for (int b_first = strip.b_first; b_first < strip.b_end; b_first += tile) {
    const int a_row = strip.a_first + RowsOfA::warp_row();
    const int b_row = b_first + RowsOfB::warp_row();
    if (a_row >= strip.a_end || b_row >= strip.b_end) return;
    Sums<float> sums{};
    with_float_type(search.a.element, [&](auto type) {
      if (search.measure == Measure::dot) {
        add_directly<decltype(type), true, 0>(search, a_row, b_row, sums);
        add_directly<decltype(type), true, 1>(search, a_row, b_row, sums);
      } else {
        add_directly<decltype(type), false, 0>(search, a_row, b_row, sums);
        add_directly<decltype(type), false, 1>(search, a_row, b_row, sums);
      }
    });
    scan<LeastTwo>(search, EdgeOfA(search.a, strip.a_first, strip.a_end),
                   EdgeOfB(search.b, b_first, strip.b_end), sums, weight);
  }
}

struct alignas(8) FloatPair {
  float values[2];
};

// `products` holds those of `region`, in rows. A block scans one tile of them.
__global__ void __launch_bounds__(search_threads)
    scan_products(Search search, Region region, const float* products, int first_block) {
  const int width = region.b_end - region.b_first;
  const int tiles_across = (width + tile - 1) / tile;
  const int block = first_block + static_cast<int>(blockIdx.x);
  const EdgeOfA a(search.a, region.a_first + block / tiles_across * tile, region.a_end);
  const EdgeOfB b(search.b, region.b_first + block % tiles_across * tile, region.b_end);
  if (a.empty || b.empty) return;
  const int corner = (a.first - region.a_first + RowsOfA::lane_row()) * width +
                     (b.first - region.b_first + RowsOfB::lane_row());
  Sums<float> sums{};
#pragma unroll
  for (int i = 0; i < RowsOfA::count; ++i) {
#pragma unroll
    for (int j = 0; j < RowsOfB::count; j += 2) {
      if (a.sets[i / 2] == EdgeOfA::no_set || b.sets[j / 4] == EdgeOfB::no_set) continue;
      const FloatPair pair = *reinterpret_cast<const FloatPair*>(
          products + corner + RowsOfA::row(i) * width + RowsOfB::row(j));
      sum_at(sums, i, j) = pair.values[0];
      sum_at(sums, i, j + 1) = pair.values[1];
    }
  }
  scan<LeastTwo>(search, a, b, sums, static_cast<float>(product_weight(search.measure)));
}

}  // namespace

double seconds_for_differences(const Gpu& gpu, Element element, Index dimension) {
  const Tuning& tuning = gpu.tuning;
  const double rate = element == Element::float64 ? tuning.double_steps : tuning.float_steps;
  return 2 * static_cast<double>(dimension) / rate + scan_steps / tuning.float_steps;
}

void search_directly(Stream& stream, const Search& search, const std::vector<Region>& regions) {
  double weight = search.measure == Measure::dot ? -1 : 1;
  // Above the small dimension, a score must be a lower bound. For products, the terms see to that.
  if (search.measure != Measure::dot && search.a.dimension > small_dimension) {
    weight = term_scale(search.measure, search.a.dimension, Rounding::float32);
  }
  const double tile_seconds =
      tile * tile * seconds_for_differences(*stream.gpu, search.a.element, search.a.dimension);
  launch_strips(stream, regions, tile_seconds, [&](const Region* strips, Index count) {
    launch(stream, search_strip_directly, {count, search_threads}, search, strips,
           static_cast<float>(weight));
  });
}

void search_with_cublas(Stream& stream, const Search& search) {
  const Side& a = search.a;
  const Side& b = search.b;
  // Enough products to fill the GPU once, which also lets them stay in its cache.
  const int tiles = 2 * stream.gpu->properties.multiProcessorCount *
                    (tile / std::min({tile, a.row_count, b.row_count}));
  const auto tiles_of = [](int rows) { return static_cast<int>(divide_up(rows, tile)); };
  const int square = static_cast<int>(std::sqrt(tiles));
  const int across =
      std::min(tiles_of(b.row_count), tiles / std::min(square, tiles_of(a.row_count)));
  const int down = std::min(tiles_of(a.row_count), tiles / across);
  const Buffer<float> products = stream.allocate<float>(Index{std::min(down * tile, a.row_count)} *
                                                        std::min(across * tile, b.row_count));

  for (int i = 0; i < a.row_count; i += down * tile) {
    for (int j = 0; j < b.row_count; j += across * tile) {
      const Region region{i, std::min(i + down * tile, a.row_count), j,
                          std::min(j + across * tile, b.row_count)};
      multiply<float>(stream, {a.floats(i, region.a_end),
                               b.floats(j, region.b_end).transposed(),
                               {products.get(), region.a_end - i, region.b_end - j}});
      const Index blocks = tiles_of(region.a_end - i) * tiles_of(region.b_end - j);
      const double tile_seconds =
          tile * tile * (a.dimension + scan_steps) / stream.gpu->tuning.float_steps;
      stream.in_short_launches(blocks, tile_seconds, [&](Index first, Index count) {
        launch(stream, scan_products, {count, search_threads}, search, region, products.get(),
               static_cast<int>(first));
      });
    }
  }
}

}  // namespace relspace::cuda
