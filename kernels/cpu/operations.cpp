// The CPU form of kernels/operations: a team is the SIMD lanes of one thread.
#include "base/parallel.hpp"
#include "base/vectorized.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/operations/all.hpp"

namespace relspace::cpu {
namespace {

// A thread takes tasks with about this many values at a time: some microseconds of work.
constexpr Index values_per_block = 1 << 15;

struct SimdTeam {
  template <class Body>
  void each(Index count, Body body) const {
#pragma omp simd
    for (Index i = 0; i < count; ++i) body(i);
  }

  template <class Term>
  auto sum(Index count, Term term) const {
    decltype(term(0)) total = 0;
#pragma omp simd reduction(+ : total)
    for (Index i = 0; i < count; ++i) total += term(i);
    return total;
  }

  template <class Term>
  auto max(Index count, Term term) const {
    auto largest = term(0);
#pragma omp simd reduction(max : largest)
    for (Index i = 0; i < count; ++i) {
      const auto value = term(i);
      largest = value > largest ? value : largest;
    }
    return largest;
  }

  template <class Term, class Body>
  void each_sum(Index count, int terms, Term term, Body body) const {
    using Sums = decltype(term(0, 0));
    constexpr int size = std::tuple_size_v<Sums>;
    for (Index first = 0; first < count; first += vector_floats) {
      float sums[size][vector_floats];
      each(vector_floats, [&](Index i) { unrolled<size>([&](int j) { sums[j][i] = 0; }); });
      for (int k = 0; k < terms; ++k) {
        each(vector_floats, [&](Index i) {
          const Sums added = term(first + i, k);
          unrolled<size>([&](int j) { sums[j][i] += added[j]; });
        });
      }
      each(vector_floats, [&](Index i) {
        Sums own;
        unrolled<size>([&](int j) { own[j] = sums[j][i]; });
        body(first + i, own);
      });
    }
  }

  template <class Body>
  void once(Body body) const {
    body();
  }

  void sync() const {}
};

// The copy tells the compiler that no store changes the operation's arguments.
template <class Operation>
[[gnu::flatten]] RELSPACE_VECTORIZED void run_tasks(const Operation& given, Index first,
                                                    Index count) {
  const Operation operation = given;
  for (Index task = first; task < first + count; ++task) operation(task, SimdTeam());
}

struct OnThreads {
  template <class Operation>
  static void run(const Operation& operation) {
    if (operation.tasks() == 0) return;
    parallel_blocks(operation.tasks(), values_per_block / (operation.task_size() + 1) + 1,
                    [&](Index first, Index count) { run_tasks(operation, first, count); });
  }
};

class Runner : public OperationRunner {
  void run(std::string_view type, const void* operation) const override {
    static const auto table = operation_table<OnThreads>(all_operations);
    table.at(type)(operation);
  }
};

}  // namespace

std::unique_ptr<OperationRunner> make_operations() { return std::make_unique<Runner>(); }

}  // namespace relspace::cpu
