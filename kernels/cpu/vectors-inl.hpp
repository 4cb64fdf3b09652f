// The vectors of the nearest-feature search, for each of Highway's targets. They are the compiler's
// vector types, which also give plain x86-64 its 128 bits.
#if defined(RELSPACE_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RELSPACE_VECTORS_INL
#undef RELSPACE_VECTORS_INL
#else
#define RELSPACE_VECTORS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>
#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define UNROLLED _Pragma("GCC unroll 16")

// An x86 intrinsic for this target's vectors.
#undef RELSPACE_X86
#if HWY_TARGET == HWY_AVX3
#define RELSPACE_X86(name) _mm512_##name
#elif HWY_TARGET == HWY_AVX2
#define RELSPACE_X86(name) _mm256_##name
#else
#define RELSPACE_X86(name) _mm_##name
#endif

HWY_BEFORE_NAMESPACE();
namespace relspace::cpu::HWY_NAMESPACE {

constexpr int width = HWY_TARGET == HWY_AVX3 ? 16 : HWY_TARGET == HWY_AVX2 ? 8 : 4;
// With 32 registers a sweep's tile is 6 x 4 vectors; with 16 it is 6 x 2.
constexpr int tile_vectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
constexpr std::int32_t worst = std::numeric_limits<std::int32_t>::max();

using Ints = std::int32_t __attribute__((vector_size(4 * width), may_alias));
using Words = std::uint32_t __attribute__((vector_size(4 * width)));  // These may wrap around.
using Floats = float __attribute__((vector_size(4 * width)));
using Longs = long long __attribute__((vector_size(4 * width)));  // What intrinsics take.

template <class T, int lanes>
struct VectorOf {
  // GCC drops this attribute from a dependent `using`.
  typedef T Type __attribute__((vector_size(lanes * sizeof(T))));
};
template <class T, int lanes>
using Vector = typename VectorOf<T, lanes>::Type;
using Doubles = Vector<double, width / 2>;

// From any address, and any type.
template <class T, int lanes, class From>
HWY_INLINE Vector<T, lanes> load(const From* from) {
  Vector<From, lanes> values;
  std::memcpy(&values, from, sizeof values);
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  // GCC would widen each half by itself.
  if constexpr (std::is_same_v<Vector<T, lanes>, Doubles> && std::is_same_v<From, float>) {
    return Doubles(RELSPACE_X86(cvtps_pd)(values));
  }
#endif
  return __builtin_convertvector(values, Vector<T, lanes>);
}
HWY_INLINE void store(const auto& values, void* to) { std::memcpy(to, &values, sizeof values); }

HWY_INLINE Ints all(std::int32_t value) { return Ints{} + value; }
HWY_INLINE Ints least(Ints a, Ints b) { return a < b ? a : b; }
HWY_INLINE Ints greatest(Ints a, Ints b) { return a > b ? a : b; }
HWY_INLINE Floats magnitude(Floats values) { return Floats(Ints(values) & worst); }
HWY_INLINE Floats root(Floats values) {
#if HWY_ARCH_X86_64
  return RELSPACE_X86(sqrt_ps)(values);
#else
  return vsqrtq_f32(values);
#endif
}
HWY_INLINE auto ordered_lanes(auto bits) { return bits ^ ((bits >> 31) & worst); }  // As ordered().

// Fused wherever the CPU can, so that all who add up the same terms round alike.
template <class V>
HWY_INLINE V multiply_add(V a, V b, V sum) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  if constexpr (sizeof a[0] == 4) {
    return RELSPACE_X86(fmadd_ps)(a, b, sum);
  } else {
    return RELSPACE_X86(fmadd_pd)(a, b, sum);
  }
#else
  return a * b + sum;
#endif
}
HWY_INLINE Floats add_square(Floats sum, Floats value) { return multiply_add(value, value, sum); }

HWY_INLINE std::int32_t least_lane(Ints lanes) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<std::int32_t> d;
  return hn::GetLane(hn::MinOfLanes(d, hn::Load(d, reinterpret_cast<std::int32_t*>(&lanes))));
#else
  return std::min(std::min(lanes[0], lanes[1]), std::min(lanes[2], lanes[3]));
#endif
}

// A bit for each lane whose key is at most its limit.
HWY_INLINE unsigned lanes_within(Ints keys, Ints limits) {
#if HWY_TARGET == HWY_AVX3
  return _mm512_cmple_epi32_mask(__m512i(keys), __m512i(limits));
#elif HWY_TARGET == HWY_AVX2
  return _mm256_movemask_ps(__m256(keys > limits)) ^ 255;
#else
  const Ints bits = (keys <= limits) & Ints{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

HWY_INLINE void for_each_bit(unsigned bits, auto visit) {
  for (; bits != 0; bits &= bits - 1) visit(std::countr_zero(bits));
}

// One step of a transposition: half of the lanes of x and of y. Within 128 bits, those are the even
// or the odd ones. Beyond, they are every other run of `step`.
template <int step, int odd, class V, int... lane>
HWY_INLINE V deal(V x, V y, std::integer_sequence<int, lane...>) {
  constexpr int lanes = sizeof...(lane);
  constexpr int block = 16 / sizeof x[0];
  constexpr auto source = [](int i) {
    if (step >= block) return (i & ~step) + odd * step + ((i & step) != 0 ? lanes : 0);
    const int place = 2 * (i % block) + odd;
    return i / block * block + place % block + place / block * lanes;
  };
#if defined(__clang__)
  return __builtin_shufflevector(x, y, source(lane)...);
#else
  return __builtin_shuffle(x, y, decltype(x < y){source(lane)...});
#endif
}
template <int step, int odd, class V>
HWY_INLINE V deal(V x, V y) {
  return deal<step, odd>(x, y, std::make_integer_sequence<int, sizeof x / sizeof x[0]>());
}

template <int step = 1>
HWY_INLINE void transpose_lanes(Floats (&square)[width]) {
  UNROLLED for (int i = 0; i < width; ++i) {
    if ((i & step) != 0) continue;
    const Floats x = square[i];
    square[i] = deal<step, 0>(x, square[i + step]);
    square[i + step] = deal<step, 1>(x, square[i + step]);
  }
  if constexpr (2 * step < width) transpose_lanes<2 * step>(square);
}

struct Add {
  HWY_INLINE auto operator()(auto a, auto b) const { return a + b; }
};
struct Greater {
  // Of floats without a sign.
  HWY_INLINE Floats operator()(Floats a, Floats b) const {
    return Floats(greatest(Ints(a), Ints(b)));
  }
};

// Combines the lanes of each of 4, 8 or 16 vectors, in an order that does not depend on their
// number. With n lanes, the result of vector i is then lane i % n of vector i - i % n.
template <int step = 1, class V, int count>
HWY_INLINE void combine_lanes(V (&vectors)[count], auto how) {
  UNROLLED for (int i = 0; i < count; i += 2 * step) {
    const V other = vectors[step < count ? i + step : i];
    vectors[i] = how(deal<step, 0>(vectors[i], other), deal<step, 1>(vectors[i], other));
  }
  if constexpr (2 * step < sizeof(V) / sizeof vectors[0][0]) combine_lanes<2 * step>(vectors, how);
}

HWY_INLINE Ints lane_numbers() {
  Ints lanes;
  UNROLLED for (int i = 0; i < width; ++i) lanes[i] = i;
  return lanes;
}

}  // namespace relspace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
