// Highway compiles this file once for each target.
#include "kernels/cpu/sweep.hpp"

#include <cstring>
#if defined(__x86_64__)
#include <immintrin.h>
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sweep.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace relspace::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE std::int32_t least_lane(Ints lanes) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<std::int32_t> d;
  return hn::GetLane(hn::MinOfLanes(d, hn::Load(d, reinterpret_cast<std::int32_t*>(&lanes))));
#else
  return std::min(std::min(lanes[0], lanes[1]), std::min(lanes[2], lanes[3]));
#endif
}

// Each form has a `step` for one word, the `key` that lanes keep, and the `row_key` that rows keep.
// A `crossed_step` takes two words: see crossing.hpp.

struct Plain {
  static constexpr bool crossed = false;
};

struct Integers : Plain {
  using Sum = Words;
  static HWY_INLINE Ints key(Sum sum, Ints /*lane_term*/, Ints row_term, int shift) {
    if constexpr (width > 4) return Ints(Words(row_term) - (sum << Words(all(shift))));
    return Ints(Words(row_term) - (sum << shift));
  }
  static HWY_INLINE Ints row_key(Ints key, Ints lane_term) { return key + lane_term; }
};

// These instructions are in none of Highway's targets; assembly needs no compiler flag.
struct Bytes : Integers {
  static HWY_INLINE Sum step(Sum sum, Ints lanes, Ints row) {
#if HWY_TARGET == HWY_AVX3
    asm("vpdpbusd %1, %2, %0" : "+v"(sum) : "v"(lanes), "v"(row));
#elif HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpbusd %1, %2, %0" : "+x"(sum) : "x"(lanes), "x"(row));
#elif HWY_ARCH_ARM_A64
    asm(".arch armv8.2-a+dotprod\nudot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(lanes), "w"(row));
#else
    for (int bit = 0; bit < 32; bit += 8) sum += Words((lanes >> bit & 255) * (row >> bit & 255));
#endif
    return sum;
  }
  // The lanes are signed, and one factor must not be.
  static HWY_INLINE Sum crossed_step(Sum sum, Ints a1, Ints a2, Ints b1, Ints b2) {
    using Octets = std::uint8_t __attribute__((vector_size(4 * width)));
    return step(sum, Ints(Octets(a2) + Octets(b1)), Ints((Octets(a1) ^ 128) + Octets(b2)));
  }
};

// Not vpmaddubsw on the bytes: it saturates.
struct Shorts : Integers {
  static HWY_INLINE Sum step(Sum sum, Ints lanes, Ints row) {
#if HWY_TARGET == HWY_AVX2
    return sum + Words(_mm256_madd_epi16(__m256i(lanes), __m256i(row)));
#elif HWY_ARCH_X86_64 && HWY_TARGET != HWY_AVX3
    return sum + Words(_mm_madd_epi16(__m128i(lanes), __m128i(row)));
#else
    using Halves = std::uint16_t __attribute__((vector_size(4 * width)));
    const auto products = Words(Halves(lanes) * Halves(row));
    return sum + (products & 0xffff) + (products >> 16);
#endif
  }
};

struct Products : Plain {
  using Sum = Floats;
  static HWY_INLINE Sum step(Sum sum, Ints lanes, Ints row) {
    return sum + Floats(lanes) * Floats(row);
  }
  static HWY_INLINE Sum crossed_step(Sum sum, Ints a1, Ints a2, Ints b1, Ints b2) {
    return sum + (Floats(a1) + Floats(b2)) * (Floats(a2) + Floats(b1));
  }
  static HWY_INLINE Ints key(Sum sum, Ints lane_term, Ints row_term, int shift) {
    const auto bits = Ints(Floats(lane_term) + Floats(row_term) - sum * float(1 << shift));
    return bits ^ ((bits >> 31) & 0x7fffffff);  // As ordered().
  }
  static HWY_INLINE Ints row_key(Ints key, Ints /*lane_term*/) { return key; }
};

struct Differences : Plain {
  using Sum = Floats;
  static HWY_INLINE Sum step(Sum sum, Ints lanes, Ints row) {
    return add_square(sum, Floats(lanes) - Floats(row));
  }
  static HWY_INLINE Ints key(Sum sum, Ints, Ints, int) { return Ints(sum); }
  static HWY_INLINE Ints row_key(Ints key, Ints /*lane_term*/) { return key; }
};

template <class Op>
struct Crossed : Op {
  static constexpr bool crossed = true;
};

template <bool tracking>
struct Minima {
  Ints best;
  Ints second;
  Ints index;

  HWY_INLINE void load(const MinimaView& from, Index vector) {
    best = reinterpret_cast<const Ints*>(from.best)[vector];
    if constexpr (!tracking) return;
    second = reinterpret_cast<const Ints*>(from.second)[vector];
    index = reinterpret_cast<const Ints*>(from.index)[vector];
  }
  HWY_INLINE void store(const MinimaView& to, Index vector) const {
    reinterpret_cast<Ints*>(to.best)[vector] = best;
    if constexpr (!tracking) return;
    reinterpret_cast<Ints*>(to.second)[vector] = second;
    reinterpret_cast<Ints*>(to.index)[vector] = index;
  }
  // Positions must rise, so that the first wins a tie.
  HWY_INLINE void offer(Ints key, std::int32_t position) {
    if constexpr (tracking) {
      second = least(second, greatest(best, key));
      index = key < best ? all(position) : index;
    }
    best = least(best, key);
  }
  // Across the lanes, each of which has seen the positions `index` + its own number.
  HWY_INLINE void reduce(const MinimaView& to, Index row) const {
    to.best[row] = least_lane(best);
    if constexpr (!tracking) return;
    const Ints lane = lane_numbers();
    to.index[row] = least_lane(best == to.best[row] ? index + lane : all(worst));
    to.second[row] = least_lane(index + lane == to.index[row] ? second : best);
  }
};

// A few rows on their way over the lanes. Past the end, the last row repeats.
template <bool tracking, int height>
struct PassingRows {
  const std::byte* words[height];
  std::int32_t terms[height];
  Index first;
  Index count;
  Index upcoming_step;  // Bytes to fetch for each word used.
  Minima<tracking> minima[height];

  HWY_INLINE Ints word(int row, Index k) const {
    std::int32_t value;
    std::memcpy(&value, words[row] + 4 * k, 4);
    return all(value);
  }
};

template <class Op, bool tracking, int height, int vectors>
HWY_INLINE void add_up(const Sweep& sweep, const PassingRows<tracking, height>& rows, Index first,
                       typename Op::Sum (&sums)[vectors][height]) {
  const Index depth = sweep.depth;
  const Ints* lanes = reinterpret_cast<const Ints*>(sweep.lanes) + first * depth;
  const std::byte* upcoming = sweep.upcoming + rows.first * sweep.upcoming_row_bytes;
  const auto [third, start] = Thirds(depth);
  Index k = 0;
  do {
    __builtin_prefetch(upcoming + k * rows.upcoming_step, 0, 2);
    Ints words[vectors];
    UNROLLED for (int v = 0; v < vectors; ++v) words[v] = lanes[v * depth + k];
    UNROLLED for (int r = 0; r < height; ++r) {
      const Ints word = rows.word(r, k);
      UNROLLED for (int v = 0; v < vectors; ++v) sums[v][r] = Op::step(sums[v][r], words[v], word);
    }
  } while (++k < (Op::crossed ? start : depth));
  if constexpr (Op::crossed) {
    do {
      __builtin_prefetch(upcoming + (3 * k - 2 * start) * rows.upcoming_step, 0, 2);
      UNROLLED for (int r = 0; r < height; ++r) {
        const Ints b[] = {rows.word(r, k), rows.word(r, k + third), rows.word(r, k + 2 * third)};
        UNROLLED for (int v = 0; v < vectors; ++v) {
          const Ints* a = lanes + v * depth + k;
          sums[v][r] = Op::step(sums[v][r], a[2 * third], b[2]);
          sums[v][r] = Op::crossed_step(sums[v][r], a[0], a[third], b[0], b[1]);
        }
      }
    } while (++k < start + third);
  }
}

template <class Op, int vectors, bool tracking, int height>
HWY_INLINE void tile(const Sweep& sweep, PassingRows<tracking, height>& rows, Index first) {
  typename Op::Sum sums[vectors][height];
  UNROLLED for (int v = 0; v < vectors; ++v) {
    UNROLLED for (int r = 0; r < height; ++r) sums[v][r] = typename Op::Sum{};
  }
  add_up<Op>(sweep, rows, first, sums);

  const Ints* lane_terms = reinterpret_cast<const Ints*>(sweep.lane_terms) + first;
  Ints keys[vectors][height];
  UNROLLED for (int v = 0; v < vectors; ++v) {
    Minima<tracking> minima;
    minima.load(sweep.of_lanes, first + v);
    UNROLLED for (int r = 0; r < height; ++r) {
      keys[v][r] = Op::key(sums[v][r], lane_terms[v], all(rows.terms[r]), sweep.shift);
      if (!tracking || r < rows.count) minima.offer(keys[v][r], sweep.first_row + rows.first + r);
    }
    minima.store(sweep.of_lanes, first + v);
  }
  if (sweep.of_rows.best == nullptr) return;
  UNROLLED for (int r = 0; r < height; ++r) {
    UNROLLED for (int v = 0; v < vectors; ++v) {
      rows.minima[r].offer(Op::row_key(keys[v][r], lane_terms[v]),
                           sweep.first_lane + (first + v) * width);
    }
  }
}

// Covers the vectors from `first` on with the widest tiles that leave no lone vector over: its
// six sums would be too few to hide the latency. Crossing takes the registers of one vector.
template <class Op, int vectors = Op::crossed ? tile_vectors - 1 : tile_vectors>
HWY_INLINE void tiles(const Sweep& sweep, auto& rows, Index first = 0) {
  for (; first + vectors <= sweep.vectors; first += vectors) {
    if (vectors > 2 && sweep.vectors - first == vectors + 1) break;
    tile<Op, vectors>(sweep, rows, first);
  }
  if constexpr (vectors > 1) tiles<Op, vectors - 1>(sweep, rows, first);
}

// The rows from `first` to `end`, `height` at a time.
template <class Op, bool tracking, int height>
HWY_NOINLINE void pass(const Sweep& given, Index first, Index end) {
  const Sweep sweep = given;  // A copy, which no store can alias.
  PassingRows<tracking, height> rows;
  rows.upcoming_step = height * sweep.upcoming_row_bytes / sweep.depth;
  for (rows.first = first; rows.first < end; rows.first += height) {
    rows.count = std::min<Index>(height, end - rows.first);
    UNROLLED for (int r = 0; r < height; ++r) {
      const Index row = rows.first + std::min<Index>(r, rows.count - 1);
      rows.words[r] = sweep.rows + row * sweep.depth * 4;
      rows.terms[r] = sweep.row_terms != nullptr ? sweep.row_terms[row] : 0;
      rows.minima[r].best = all(worst);
      if constexpr (tracking) rows.minima[r].second = all(worst), rows.minima[r].index = all(0);
    }
    tiles<Op>(sweep, rows);
    if (sweep.of_rows.best == nullptr) continue;
    for (int r = 0; r < rows.count; ++r) rows.minima[r].reduce(sweep.of_rows, rows.first + r);
  }
}

template <class Op, bool tracking>
void run(const Sweep& sweep) {
  // Low tiles take the last few rows. To save on code, only the leanest sweeps have them.
  constexpr int low = tracking ? sweep_rows : sweep_rows / 2;
  const Index rest = sweep.row_count % sweep_rows;
  const Index end = sweep.row_count - (rest <= low ? rest : 0);
  if (end > 0) pass<Op, tracking, sweep_rows>(sweep, 0, end);
  if (end < sweep.row_count) pass<Op, tracking, low>(sweep, end, sweep.row_count);
}

template <class Op>
SweepFunction function_of(bool tracking) {
  return tracking ? run<Op, true> : run<Op, false>;
}

SweepFunction function_for(Form form, bool tracking, [[maybe_unused]] bool crossed) {
  if constexpr (HWY_TARGET == HWY_AVX3) {
    if (crossed && form == Form::bytes) return function_of<Crossed<Bytes>>(tracking);
    if (crossed) return run<Crossed<Products>, true>;
  }
  if (form == Form::products) return function_of<Products>(tracking);
  if (form == Form::differences) return function_of<Differences>(tracking);
  if constexpr (HWY_TARGET != HWY_AVX3) {
    if (form == Form::shorts) return function_of<Shorts>(tracking);
  }
  return function_of<Bytes>(tracking);
}

}  // namespace

Sweeper sweeper(Isa isa) {
  const bool vnni = isa == Isa::avx512_vnni || isa == Isa::avx_vnni;
  const Form form = vnni || isa == Isa::arm_dot ? Form::bytes : Form::shorts;
  bool crosses = false;
#if HWY_TARGET == HWY_AVX3
  crosses = __builtin_cpu_is("amd");  // Intel's cores add in the units that multiply.
#endif
  return {isa, width, form, vnni ? 128 : 0, crosses, function_for};
}

}  // namespace relspace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "kernels/cpu/dispatch.hpp"

namespace relspace::cpu {

Sweeper sweeper_for(Isa isa) { return RELSPACE_FOR_ISA(isa, sweeper)(isa); }

}  // namespace relspace::cpu
#endif
