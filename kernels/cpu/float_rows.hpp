// Rows of any float type, as float or double.
#pragma once

#include <relspace/sets.hpp>

#include <algorithm>
#include <functional>

#include "base/half.hpp"
#include "kernels/cpu/aligned.hpp"
#include "kernels/cpu/isa.hpp"

namespace relspace::cpu {

// Distances between rows up to this long are summed value by value, and may be found in a tree.
inline constexpr Index differences_up_to = 32;

// A squared distance that is summed in float, and comes to less than half of this, may have lost
// terms to underflow. It is summed again in double.
constexpr float least_safe_square(Index dimension) {
  return 0x1p-129F * static_cast<float>(std::max(dimension, differences_up_to));
}

template <class T>
[[gnu::always_inline]] inline void copy_row(const FeatureSets& sets, Index row, T* to) {
  const Index dimension = sets.dimension;
  const auto copy = [&]<class From>(From /*type*/, auto convert) {
    const auto* from = reinterpret_cast<const From*>(sets.descriptors.data()) + row * dimension;
    for (Index k = 0; k < dimension; ++k) to[k] = static_cast<T>(convert(from[k]));
  };
  if (sets.element == Element::float32) return copy(float{}, std::identity());
  if (sets.element == Element::float64) return copy(double{}, std::identity());
  if (sets.element == Element::float16) {
    return copy(std::uint16_t{}, [](std::uint16_t bits) { return from_float16(bits); });
  }
  copy(std::uint16_t{}, [](std::uint16_t bits) { return from_bfloat16(bits); });
}

// In double, between two rows of at most `differences_up_to` values.
double squared_distance(const FeatureSets& a, Index a_row, const FeatureSets& b, Index b_row);

// Consecutive rows of some sets.
struct Rows {
  const FeatureSets* sets = nullptr;
  Index first = 0;
  Index count = 0;
  // Once they are widened: their values, in whole vectors that end in zeros. float64 stays double,
  // and all else is float.
  const std::byte* values = nullptr;
  Index columns = 0;

  bool doubles() const { return sets->element == Element::float64; }
  template <class T>
  const T* row(Index i) const {
    return reinterpret_cast<const T*>(values) + i * columns;
  }
  Rows part(Index skipped, Index kept) const {
    return {sets, first + skipped, kept, values + skipped * columns * (doubles() ? 8 : 4), columns};
  }
};

// Uses the rows in place where it can, and `space` otherwise. Vectors load faster if `aligned`.
Rows widened(Isa isa, Rows rows, bool aligned, AlignedVector<std::byte>& space);

}  // namespace relspace::cpu
