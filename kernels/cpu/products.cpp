// Matrix products in register tiles: values of `a` are broadcast, panels of `b` fill the lanes.
// Each output is one chain of multiply-adds for each `block_depth` terms, whatever its place.
#include <array>
#include <tuple>

#include "base/parallel.hpp"
#include "kernels/cpu/aligned.hpp"
#include "kernels/cpu/backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/products.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace relspace::cpu::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

constexpr Index block_depth = 256;
constexpr Index tile_rows = 6;
constexpr Index tile_vectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
template <class T>
constexpr Index lanes = hn::MaxLanes(hn::ScalableTag<T>());
template <class T>
constexpr Index tile_columns = tile_vectors * lanes<T>;

template <class T>
struct Tile {
  MatrixView<const T> a;  // At most tile_rows rows.
  const T* panel;         // (a.columns, tile_columns)
  MatrixView<T> c;
  T scale;
  T keep;
};

// `c` has tile_rows rows of whole vectors.
template <Index vectors, class T>
HWY_NOINLINE void multiply_whole_tile(const Tile<T>& tile, T* c, Index c_stride) {
  const hn::ScalableTag<T> d;
  const T* rows[tile_rows];
  hn::Vec<decltype(d)> sums[tile_rows][vectors];
#pragma GCC unroll 8
  for (Index i = 0; i < tile_rows; ++i) {
    rows[i] = &tile.a(std::min(i, tile.a.rows - 1), 0);
#pragma GCC unroll 8
    for (Index v = 0; v < vectors; ++v) {
      sums[i][v] = hn::Zero(d);
      __builtin_prefetch(c + i * c_stride + (v + 1) * lanes<T> - 1, 1);
    }
  }
  const T* panel = tile.panel;
  const Index step = tile.a.column_stride;
  for (Index k = 0, end = tile.a.columns * step; k != end; k += step, panel += tile_columns<T>) {
#pragma GCC unroll 8
    for (Index i = 0; i < tile_rows; ++i) {
      const auto value = hn::Set(d, rows[i][k]);
#pragma GCC unroll 8
      for (Index v = 0; v < vectors; ++v) {
        sums[i][v] = hn::MulAdd(value, hn::Load(d, panel + v * lanes<T>), sums[i][v]);
      }
    }
  }
  const auto scale = hn::Set(d, tile.scale);
  const T keep = tile.keep;
#pragma GCC unroll 8
  for (Index i = 0; i < tile_rows; ++i) {
#pragma GCC unroll 8
    for (Index v = 0; v < vectors; ++v) {
      T* to = c + i * c_stride + v * lanes<T>;
      const auto kept = keep == 0 ? hn::Zero(d) : hn::Mul(hn::Set(d, keep), hn::LoadU(d, to));
      hn::StoreU(hn::MulAdd(scale, sums[i][v], kept), d, to);
    }
  }
}

template <class T>
HWY_INLINE void copy(MatrixView<const T> from, MatrixView<T> to) {
  if (from.column_stride == 1 && to.column_stride == 1) {
    const hn::ScalableTag<T> d;
    const Index whole = from.columns / lanes<T> * lanes<T>;
    for (Index i = 0; i < from.rows; ++i) {
      const T* source = &from(i, 0);
      T* row = &to(i, 0);
      for (Index j = 0; j < whole; j += lanes<T>) hn::StoreU(hn::LoadU(d, source + j), d, row + j);
      for (Index j = whole; j < from.columns; ++j) row[j] = source[j];
    }
    return;
  }
  // Strips keep the strided side within a few cache lines.
  for (Index first = 0; first < from.columns; first += 8) {
    const Index end = std::min(first + 8, from.columns);
    for (Index i = 0; i < from.rows; ++i) {
      for (Index j = first; j < end; ++j) to(i, j) = from(i, j);
    }
  }
}

template <Index vectors, class T>
void multiply_tile(const Tile<T>& tile) {
  constexpr Index width = vectors * lanes<T>;
  const MatrixView<T>& c = tile.c;
  if constexpr (vectors > 1) {
    if (c.columns <= width - lanes<T>) return multiply_tile<vectors - 1>(tile);
  }
  if (c.rows == tile_rows && c.columns == width && c.column_stride == 1) {
    return multiply_whole_tile<vectors>(tile, c.data, c.row_stride);
  }
  std::array<T, tile_rows * width> whole{};
  const MatrixView<T> part{whole.data(), c.rows, c.columns, width};
  if (tile.keep != 0) copy<T>(c, part);
  multiply_whole_tile<vectors>(tile, whole.data(), width);
  copy<T>(part, c);
}

template <class T>
void pack_panels(MatrixView<const T> b, T* panels) {
  constexpr Index width = tile_columns<T>;
  for (Index j = 0; j < b.columns; j += width, panels += b.rows * width) {
    const Index columns = std::min(width, b.columns - j);
    if (columns % lanes<T> != 0) std::fill_n(panels, b.rows * width, T{0});
    copy<T>(b.column_range(j, columns), {panels, b.rows, columns, width});
  }
}

// Rows that lie across memory are gathered first: far-apart lines would evict each other.
template <class T>
MatrixView<const T> compact(MatrixView<const T> a, T* space) {
  if (a.row_stride != 1 || a.column_stride == 1 || a.rows != tile_rows) return a;
  for (Index k = 0; k < a.columns; ++k) {
    std::memcpy(space + k * tile_rows, &a(0, k), tile_rows * sizeof(T));
  }
  return {space, tile_rows, a.columns, 1, tile_rows};
}

// Each tile fetches one row for the next row of tiles.
template <class T>
void prefetch_row(MatrixView<const T> a, Index row) {
  if (row >= a.rows || a.column_stride != 1) return;
  for (Index k = 0; k < a.columns; k += 64 / sizeof(T)) __builtin_prefetch(&a(row, k), 0, 2);
}

}  // namespace

template <class T>
void multiply_block(MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> c, T scale,
                    T keep) {
  constexpr Index width = tile_columns<T>;
  thread_local AlignedVector<T> panels;
  panels.resize(std::max(std::ssize(panels), block_depth * round_up(c.columns, width)));
  T gathered[tile_rows * block_depth];
  for (Index k = 0; k == 0 || k < a.columns; k += block_depth) {
    const Index depth = std::min(block_depth, a.columns - k);
    pack_panels(b.row_range(k, depth), panels.data());
    for (Index i = 0; i < c.rows; i += tile_rows) {
      const Index height = std::min(tile_rows, c.rows - i);
      const auto rows = compact(a.row_range(i, height).column_range(k, depth), gathered);
      for (Index j = 0; j < c.columns; j += width) {
        prefetch_row(a.column_range(k, depth), i + tile_rows + j / width);
        const auto part = c.row_range(i, height).column_range(j, std::min(width, c.columns - j));
        multiply_tile<tile_vectors, T>(
            {rows, panels.data() + j * depth, part, scale, k == 0 ? keep : 1});
      }
    }
  }
}

}  // namespace relspace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "kernels/cpu/dispatch.hpp"

namespace relspace::cpu {
namespace {

class Products : public ProductKernels {
 public:
  explicit Products(Isa isa) : isa_(isa) {}

  void run(const Product<float>& batch) const override { products(batch); }
  void run(const Product<double>& batch) const override { products(batch); }

  void add_lower_gram(MatrixView<const float> rows, float scale,
                      MatrixView<float> sum) const override {
    gram_by_halves(rows, scale, sum);
  }
  void add_lower_gram(MatrixView<const double> rows, double scale,
                      MatrixView<double> sum) const override {
    gram_by_halves(rows, scale, sum);
  }

 private:
  template <class T>
  void products(const Product<T>& batch) const {
    parallel_for(batch.count, [&](Index i) {
      const Product<T> one = batch[i];
      product(one.a, one.b, one.c, one.scale, one.keep);
    });
  }

  template <class T>
  void gram_by_halves(MatrixView<const T> rows, T scale, MatrixView<T> sum) const {
    constexpr Index whole_product = 256;  // Below this, halving saves less than packing costs.
    if (rows.rows <= whole_product) return product<T>(rows, rows.transposed(), sum, scale, 1);
    const Index half = rows.rows / 128 * 64;
    const Index rest = rows.rows - half;
    const MatrixView<T> below = sum.row_range(half, rest);
    gram_by_halves(rows.row_range(0, half), scale, sum.row_range(0, half).column_range(0, half));
    product<T>(rows.row_range(half, rest), rows.row_range(0, half).transposed(),
               below.column_range(0, half), scale, 1);
    gram_by_halves(rows.row_range(half, rest), scale, below.column_range(half, rest));
  }

  template <class T>
  void product(MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> c, T scale,
               T keep) const {
    if (c.empty()) return;
    // Only `b` is packed, so a thin factor goes there; otherwise stores decide.
    const bool thin = std::min(c.rows, c.columns) <= 16 && a.columns > 16;
    if (thin ? c.rows < c.columns && b.column_stride != 1 : c.column_stride != 1) {
      std::tie(a, b, c) = std::tuple(b.transposed(), a.transposed(), c.transposed());
    }
    const auto multiply = RELSPACE_FOR_ISA(isa_, multiply_block<T>);
    constexpr Index width = 1536 / sizeof(T);  // The packed block takes 384 KiB of L2.
    const Index across = divide_up(c.columns, width);
    const bool small = c.rows * c.columns * a.columns < 1 << 21;
    const Index down = small ? 1 : std::max<Index>(thread_count(), divide_up(c.rows, 1536));
    const Index height = round_up(divide_up(c.rows, down), 48);
    parallel_for(divide_up(c.rows, height) * across, [&](Index block) {
      const Index i = block / across * height;
      const Index j = block % across * width;
      const Index rows = std::min(height, c.rows - i);
      const Index columns = std::min(width, c.columns - j);
      multiply(a.row_range(i, rows), b.column_range(j, columns),
               c.row_range(i, rows).column_range(j, columns), scale, keep);
    });
  }

  Isa isa_;
};

}  // namespace

std::unique_ptr<ProductKernels> make_products(Isa isa) { return std::make_unique<Products>(isa); }

}  // namespace relspace::cpu
#endif
