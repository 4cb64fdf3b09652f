// A vector of neighbouring queries walks the target's tree, and enters a box if any of them must.
//
// A box's key is that of its point nearest to the query, by the operations that give a row's key.
// Each of those is monotonic, rounding included, so no row in the box has a lower key.
#include "kernels/cpu/walk.hpp"

#include <bit>
#include <cstring>

#include "kernels/cpu/results.hpp"
#include "kernels/cpu/row_sums.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/walk.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace relspace::cpu::HWY_NAMESPACE {
namespace {

constexpr int fan = BoxTree::fan;
using Keys = Ints[fan];

template <int lanes = width>
HWY_INLINE unsigned bits_of_any_lane(const auto& bits) {
  if constexpr (lanes == 2) {
    return bits[0] | bits[1];
  } else {
    typename VectorOf<std::int32_t, 2 * lanes>::Type halves[2];
    std::memcpy(halves, &bits, sizeof halves);
    return bits_of_any_lane<lanes / 2>(halves[0] | halves[1]);
  }
}

HWY_INLINE void for_each_bit(unsigned bits, auto visit) {
  for (; bits != 0; bits &= bits - 1) visit(std::countr_zero(bits));
}

// A goal takes the keys of blocks of rows. A lane wants an entry whose key is below its `limit`.

// For each lane, a bit for each entry.
HWY_INLINE Ints wanted(const auto& goal, const Keys& keys, const std::int32_t* first_rows) {
  Ints bits[4] = {};  // Several, for shorter chains.
  UNROLLED for (int i = 0; i < fan; ++i) {
    bits[i % 4] = keys[i] < goal.limit(first_rows[i]) ? bits[i % 4] | 1 << i : bits[i % 4];
  }
  return bits[0] | bits[1] | bits[2] | bits[3];
}

// For each lane, the bit of a nearest entry, if it may be wanted.
HWY_INLINE Ints nearest(const auto& goal, const Keys& keys) {
  Ints key = all(worst);
  UNROLLED for (int i = 0; i < fan; ++i) key = least(key, (keys[i] & -fan) | i);
  return key < goal.limit(0) ? all(1) << (key & (fan - 1)) : all(0);
}

struct Least {
  Ints best = all(worst);

  HWY_INLINE Ints limit(std::int32_t /*first_row*/) const { return best; }
  HWY_INLINE void take(const Keys& keys, const std::int32_t* /*rows*/) {
    Ints key = keys[0];
    UNROLLED for (int i = 1; i < fan; ++i) key = least(key, keys[i]);
    best = least(best, key);
  }
};

struct FirstLeast {
  Ints best = all(worst - 1);
  Ints index = all(0);

  HWY_INLINE Ints limit(std::int32_t first_row) const {
    return first_row < index ? best + 1 : best;
  }
  HWY_INLINE void take(const Keys& keys, const std::int32_t* rows) {
    Least block{best};
    block.take(keys, rows);
    index = block.best == best ? index : all(worst);
    best = block.best;
    UNROLLED for (int i = 0; i < fan; ++i) {
      index = least(index, keys[i] == best ? all(rows[i]) : index);
    }
  }
};

// Keys of float64 only say which rows to compare.
struct FirstLeastDouble {
  const TreeSearch& search;
  const std::int32_t* queries;
  Ints keys_below;
  Ints rows_below = all(worst);  // No later row can beat a distance of 0.
  Ints index = all(0);
  std::optional<double> best[width];
  Index compared = 0;

  HWY_INLINE Ints limit(std::int32_t first_row) const {
    return first_row < rows_below ? keys_below : all(0);
  }
  HWY_INLINE void take(const Keys& keys, const std::int32_t* rows) {
    const Ints hits = wanted(*this, keys, rows);
    for_each_bit(bits_of_any_lane(hits != 0 ? all(1) << lane_numbers() : hits), [&](int lane) {
      for_each_bit(hits[lane], [&](int i) { compare(lane, rows[i]); });
    });
  }
  void compare(int lane, std::int32_t row) {
    if (row >= rows_below[lane]) return;
    const double squared =
        squared_distance(search.query_sets, search.queries.first_row + queries[lane],
                         search.target_sets, search.target.first_row + row);
    ++compared;
    if (best[lane] && std::pair(squared, row) >= std::pair(*best[lane], +index[lane])) return;
    best[lane] = squared;
    index[lane] = row;
    if (squared == 0) rows_below[lane] = row;
  }
};

class Walk {
 public:
  // The vector of queries that starts at `first` in their tree's order.
  Walk(const TreeSearch& search, Index first) : target_(search.target) {
    const Index dimension = target_.dimension;
    const float* values =
        &search.queries.levels[0].low[first / fan * fan * dimension + first % fan];
    for (Index k = 0; k < dimension; ++k) {
      std::memcpy(&query_[k], values + k * fan, sizeof(Floats));
      if (target_.centre.empty()) continue;
      reach_ += magnitude(query_[k]);
      query_[k] += static_cast<float>(search.queries.centre[k] - target_.centre[k]);
      reach_ += magnitude(query_[k]);
    }
  }

  template <class Goal>
  HWY_INLINE Goal seek(Goal goal) {
    enter(goal, std::ssize(target_.levels) - 1, 0);
    return goal;
  }

  // Of float64: a key above that of any row that is truly as near as a row with the key `best`.
  // Rounding to float moves two rows against each other by under 2^-24 (3 reach + their distance).
  Ints beyond_doubt(Ints best) const {
    Floats distance = Floats(best) + 1e-36F;  // For underflow.
    for (int i = 0; i < width; ++i) distance[i] = std::sqrt(distance[i]);
    distance += 0x1p-17F * distance + 0x1p-21F * reach_;
    return Ints(distance * distance);
  }

  Index steps = 0;  // Each takes about as long as a row that passes over a vector in a sweep.

 private:
  static HWY_INLINE Floats magnitude(Floats values) { return Floats(Ints(values) & worst); }

  template <bool boxes>
  HWY_INLINE void measure(const BoxTree::Level& level, Index block, Keys& keys) const {
    constexpr int height = 4 * tile_vectors;
    const Index dimension = target_.dimension;
    UNROLLED for (int first = 0; first < fan; first += height) {
      Floats sums[height];
      UNROLLED for (Floats& sum : sums) sum = Floats{};
      Index at = block * dimension * fan + first;
      Index k = 0;
      do {
        const Floats query = query_[k];
        UNROLLED for (int i = 0; i < height; ++i) {
          Floats point = level.low[at + i] - Floats{};  // In every lane.
          if constexpr (boxes) {
            const Floats high = level.high[at + i] - Floats{};
            point = query > point ? query : point;
            point = point < high ? point : high;
          }
          sums[i] = add_square(sums[i], query - point);
        }
        at += fan;
      } while (++k < dimension);
      UNROLLED for (int i = 0; i < height; ++i) keys[first + i] = Ints(sums[i]);
    }
  }

  HWY_INLINE void enter(auto& goal, Index depth, Index block) {
    if (depth > 0) return enter_boxes(goal, depth, block);
    Keys keys;
    measure<false>(target_.levels[0], block, keys);
    goal.take(keys, &target_.levels[0].first_rows[block * fan]);
    steps += 20;
  }

  // Each query's nearest box comes first: what it finds there rules out most of the others.
  HWY_NOINLINE void enter_boxes(auto& goal, Index depth, Index block) {
    const BoxTree::Level& level = target_.levels[depth];
    const std::int32_t* first_rows = &level.first_rows[block * fan];
    Keys keys;
    measure<true>(level, block, keys);
    steps += 80;
    unsigned left = (1U << std::min<Index>(fan, level.count - block * fan)) - 1;
    for (const bool early : {true, false}) {
      unsigned next =
          left & bits_of_any_lane(early ? nearest(goal, keys) : wanted(goal, keys, first_rows));
      left &= ~next;
      for (; next != 0; next &= next - 1) {
        const int i = std::countr_zero(next);
        if (depth > 1 && bits_of_any_lane(keys[i] < goal.limit(first_rows[i])) == 0) continue;
        enter(goal, depth - 1, block * fan + i);
      }
    }
  }

  const BoxTree& target_;
  Floats query_[differences_up_to];  // About the target's centre.
  Floats reach_{};                   // At least the sum of a query's distances from both centres.
};

}  // namespace

Index search_vector(const TreeSearch& search, Index vector) {
  const std::int32_t* queries = &search.queries.levels[0].first_rows[vector * width];
  const auto write = [&](Ints values, std::int32_t* to) {
    for (int lane = 0; to != nullptr && lane < width; ++lane) to[queries[lane]] = values[lane];
  };
  Walk walk(search, vector * width);
  if (!search.target.centre.empty()) {
    const Ints limit = walk.beyond_doubt(walk.seek(Least{}).best);
    const auto found = walk.seek(FirstLeastDouble{search, queries, limit});
    write(found.index, search.minima.index);
    walk.steps += found.compared;  // They count for little: a sweep would search again.
  } else if (search.tracking) {
    const auto [best, index] = walk.seek(FirstLeast{});
    write(best, search.minima.best);
    write(index, search.minima.index);
  } else {
    write(walk.seek(Least{}).best, search.minima.best);
  }
  return walk.steps;
}

}  // namespace relspace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "kernels/cpu/dispatch.hpp"

namespace relspace::cpu {

Index walk_vector(Isa isa, const TreeSearch& search, Index vector) {
  return RELSPACE_FOR_ISA(isa, search_vector)(search, vector);
}

}  // namespace relspace::cpu
#endif
