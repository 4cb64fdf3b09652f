#include "kernels/cpu/float_rows.hpp"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/float_rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace relspace::cpu::HWY_NAMESPACE {
namespace {

// The row's last vector may overlap the one before it.
HWY_INLINE bool widen_halves([[maybe_unused]] const FeatureSets& sets, [[maybe_unused]] Index row,
                             [[maybe_unused]] float* to) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  const Index dimension = sets.dimension;
  if (sets.element != Element::float16 || dimension < width) return false;
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<float> floats;
  const hn::Rebind<hwy::float16_t, decltype(floats)> halves;
  const auto* from = reinterpret_cast<const hwy::float16_t*>(sets.descriptors.data());
  const auto widen = [&](Index k) {
    hn::StoreU(hn::PromoteTo(floats, hn::LoadU(halves, from + row * dimension + k)), floats,
               to + k);
  };
  for (Index k = 0; k < dimension - width; k += width) widen(k);
  widen(dimension - width);
  return true;
#else
  return false;
#endif
}

template <class T>
void copy_rows(const Rows& rows, T* to) {
  const FeatureSets& sets = *rows.sets;
  for (Index row = rows.first; row < rows.first + rows.count; ++row, to += rows.columns) {
    if (sets.dimension < rows.columns) std::fill_n(to + rows.columns - width, width, 0);
    if constexpr (std::is_same_v<T, float>) {
      if (widen_halves(sets, row, to)) continue;
    }
    copy_row(sets, row, to);
  }
}

}  // namespace

Rows widen(Rows rows, bool aligned, AlignedVector<std::byte>& space) {
  const FeatureSets& sets = *rows.sets;
  rows.columns = round_up(sets.dimension, width);
  rows.values = sets.descriptors.data() + rows.first * sets.row_bytes();
  const bool astray = reinterpret_cast<std::uintptr_t>(rows.values) % sizeof(Floats) != 0;
  if (size_of(sets.element) > 2 && rows.columns == sets.dimension && !(aligned && astray)) {
    return rows;
  }
  std::byte* to = at_least(space, rows.count * rows.columns * (rows.doubles() ? 8 : 4));
  if (rows.doubles()) {
    copy_rows(rows, reinterpret_cast<double*>(to));
  } else {
    copy_rows(rows, reinterpret_cast<float*>(to));
  }
  rows.values = to;
  return rows;
}

}  // namespace relspace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "kernels/cpu/dispatch.hpp"

namespace relspace::cpu {

Rows widened(Isa isa, Rows rows, bool aligned, AlignedVector<std::byte>& space) {
  return RELSPACE_FOR_ISA(isa, widen)(rows, aligned, space);
}

// One copy, so that every caller gets the same rounding.
[[gnu::noinline]] double squared_distance(const FeatureSets& a, Index a_row, const FeatureSets& b,
                                          Index b_row) {
  using Space = std::array<double, differences_up_to>;
  const auto doubles = [](const FeatureSets& sets, Index row, Space& space) -> const double* {
    if (sets.element == Element::float64) return &sets.rows<double>()(row, 0);
    copy_row(sets, row, space.data());
    return space.data();
  };
  Space a_space;
  Space b_space;
  const double* x = doubles(a, a_row, a_space);
  const double* y = doubles(b, b_row, b_space);
  double sum = 0;
  for (Index k = 0; k < a.dimension; ++k) sum += (x[k] - y[k]) * (x[k] - y[k]);
  return sum;
}

}  // namespace relspace::cpu
#endif
