// The vectors of the nearest-feature search, for each of Highway's targets. They are the compiler's
// vector types, which also give plain x86-64 its 128 bits.
#if defined(RELSPACE_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RELSPACE_VECTORS_INL
#undef RELSPACE_VECTORS_INL
#else
#define RELSPACE_VECTORS_INL
#endif

#include <hwy/highway.h>

#include <limits>

#define UNROLLED _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace relspace::cpu::HWY_NAMESPACE {

constexpr int width = HWY_TARGET == HWY_AVX3 ? 16 : HWY_TARGET == HWY_AVX2 ? 8 : 4;
// With 32 registers a sweep's tile is 6 x 4 vectors; with 16 it is 6 x 2.
constexpr int tile_vectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
constexpr std::int32_t worst = std::numeric_limits<std::int32_t>::max();

using Ints = std::int32_t __attribute__((vector_size(4 * width), may_alias));
using Words = std::uint32_t __attribute__((vector_size(4 * width)));  // These may wrap around.
using Floats = float __attribute__((vector_size(4 * width)));

HWY_INLINE Ints all(std::int32_t value) { return Ints{} + value; }
HWY_INLINE Ints least(Ints a, Ints b) { return a < b ? a : b; }
HWY_INLINE Ints greatest(Ints a, Ints b) { return a > b ? a : b; }

// Sweeps and walks must round alike.
HWY_INLINE Floats add_square(Floats sum, Floats value) { return sum + value * value; }

HWY_INLINE Ints lane_numbers() {
  Ints lanes;
  UNROLLED for (int i = 0; i < width; ++i) lanes[i] = i;
  return lanes;
}

}  // namespace relspace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
