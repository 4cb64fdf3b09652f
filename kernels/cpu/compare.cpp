#include "kernels/cpu/compare.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/compare.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace relspace::cpu::HWY_NAMESPACE {
namespace {

constexpr Index chain = 1024;  // Values in one run of sums. Longer runs would lose precision.
constexpr int side = 4;        // Queries that are compared at a time.

// Gives the scores of `count` pairs. Pair i is of a[i % side] and b[i / sharing].
template <class Real, bool dot, int sharing, class A, class B, int b_count, int count>
HWY_INLINE void score(const A* const (&a)[side], const B* const (&b)[b_count], Index columns,
                      Real (&scores)[count]) {
  constexpr int lanes = sizeof(Floats) / sizeof(Real);
  using Reals = Vector<Real, lanes>;
  Reals totals[divide_up(count, lanes)] = {};
  Index k = 0;
  do {
    Reals sums[count];
    UNROLLED for (Reals& sum : sums) sum = Reals{};
    const Index end = std::min(k + chain, columns);
    do {
      Reals x[side];
      UNROLLED for (int i = 0; i < side; ++i) x[i] = load<Real, lanes>(a[i] + k);
      UNROLLED for (int j = 0; j < b_count; ++j) {
        const Reals y = load<Real, lanes>(b[j] + k);
        UNROLLED for (int i = j * sharing; i < (j + 1) * sharing; ++i) {
          const Reals difference = x[i % side] - y;
          sums[i] = dot ? multiply_add(x[i % side], y, sums[i])
                        : multiply_add(difference, difference, sums[i]);
        }
      }
    } while ((k += lanes) < end);
    combine_lanes(sums, Add());
    UNROLLED for (int i = 0; i < count; i += lanes) {
      totals[i / lanes] = dot ? totals[i / lanes] - sums[i] : totals[i / lanes] + sums[i];
    }
  } while (k < columns);
  std::memcpy(scores, totals, sizeof scores);
}

template <class Real, bool dot, class A, class B>
HWY_NOINLINE void score_pairs(const Rows& queries, const Rows& targets, std::span<const Pair> pairs,
                              double* scores) {
  const Index last = std::ssize(pairs) - 1;
  const Index columns = queries.columns;
  const A* first_query = queries.row<A>(0);
  const B* first_target = targets.row<B>(0);
  for (Index first = 0; first <= last; first += side) {
    const A* a[side];
    const B* b[side];
    UNROLLED for (int i = 0; i < side; ++i) {
      const Pair pair = pairs[std::min(first + i, last)];
      a[i] = first_query + pair.query * columns;
      b[i] = first_target + pair.target * columns;
    }
    Real found[side];
    score<Real, dot, 1>(a, b, columns, found);
    std::copy_n(found, side, scores + first);
  }
}

// Past the end of either side, its last row repeats.
template <bool dot, class A, class B>
HWY_NOINLINE void score_all(const Rows& given_queries, const Rows& given_targets, KeyTable table) {
  using Real = std::common_type_t<A, B>;
  constexpr int height = tile_vectors;
  const Rows queries = given_queries;  // Copies, which no store can alias.
  const Rows targets = given_targets;
  const Index columns = queries.columns;
  const A* last_query = queries.row<A>(queries.count - 1);
  // Targets are fetched a little ahead, a share with each step through the queries.
  constexpr Index ahead = 4096;
  const Index share = divide_up(height * columns * sizeof(B), divide_up(queries.count, side));
  for (Index target = 0; target < targets.count; target += height) {
    const B* b[height];
    Index rows[height];
    UNROLLED for (int j = 0; j < height; ++j) {
      rows[j] = std::min(target + j, targets.count - 1);
      b[j] = targets.row<B>(rows[j]);
    }
    const std::byte* upcoming = reinterpret_cast<const std::byte*>(b[0]) + ahead;
    const A* next = queries.row<A>(0);
    for (Index query = 0; query < queries.count; query += side, upcoming += share) {
      for (Index byte = 0; byte < share; byte += 64) __builtin_prefetch(upcoming + byte);
      const A* a[side];
      UNROLLED for (int i = 0; i < side; ++i, next += columns) a[i] = std::min(next, last_query);
      Real found[side * height];
      score<Real, dot, side>(a, b, queries.columns, found);
      std::int32_t* keys = table.at<width>(query, 0);
      UNROLLED for (int j = 0; j < height; ++j) {
        Vector<Real, side> some;
        std::memcpy(&some, found + j * side, sizeof some);
        const auto bits =
            Vector<std::int32_t, side>(__builtin_convertvector(some, Vector<float, side>));
        store(dot ? ordered_lanes(bits) : bits, keys + rows[j] * width);
      }
    }
  }
}

// Calls run(a query's value, a target's value, dot) with constants of the right types.
void with_types(const Rows& queries, const Rows& targets, bool dot, auto run) {
  const auto with_query = [&](auto a) {
    const auto with_target = [&](auto b) {
      dot ? run(a, b, std::true_type()) : run(a, b, std::false_type());
    };
    targets.doubles() ? with_target(0.0) : with_target(0.0F);
  };
  queries.doubles() ? with_query(0.0) : with_query(0.0F);
}

}  // namespace

void some_pairs(const Rows& queries, const Rows& targets, bool dot, std::span<const Pair> pairs,
                double* scores) {
  with_types(queries, targets, dot, [&]<class A, class B>(A, B, auto is_dot) {
    score_pairs<std::common_type_t<A, B>, is_dot, A, B>(queries, targets, pairs, scores);
  });
  if (dot || queries.doubles() || targets.doubles()) return;
  const double unsafe = least_safe_square(queries.sets->dimension) / 2;
  for (size_t first = 0; first < pairs.size(); ++first) {
    if (scores[first] >= unsafe) continue;
    double again[side];
    const auto some = pairs.subspan(first, std::min<size_t>(side, pairs.size() - first));
    score_pairs<double, false, float, float>(queries, targets, some, again);
    for (size_t i = 0; i < some.size(); ++i) {
      if (scores[first + i] < unsafe) scores[first + i] = again[i];
    }
    first += side - 1;
  }
}

void all_pairs(const Rows& queries, const Rows& targets, bool dot, const KeyTable& table) {
  with_types(queries, targets, dot, [&]<class A, class B>(A, B, auto is_dot) {
    score_all<is_dot, A, B>(queries, targets, table);
  });
}

}  // namespace relspace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "kernels/cpu/dispatch.hpp"

namespace relspace::cpu {

void compare_pairs(Isa isa, const Rows& queries, const Rows& targets, bool dot,
                   std::span<const Pair> pairs, double* scores) {
  RELSPACE_FOR_ISA(isa, some_pairs)(queries, targets, dot, pairs, scores);
}

void compare_all(Isa isa, const Rows& queries, const Rows& targets, bool dot,
                 const KeyTable& table) {
  RELSPACE_FOR_ISA(isa, all_pairs)(queries, targets, dot, table);
}

}  // namespace relspace::cpu
#endif
