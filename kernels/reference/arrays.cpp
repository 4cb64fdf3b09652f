#include "kernels/operations/arrays.hpp"

#include "kernels/reference/operations.hpp"

namespace relspace::reference {
namespace {

struct NaiveArrays {
  template <class T>
  static void run(const Fill<T>& op) {
    for (Index i = 0; i < op.to.rows; ++i) {
      for (Index j = 0; j < op.to.columns; ++j) op.to(i, j) = op.value;
    }
  }

  template <class From, class To>
  static void run(const Gather<From, To>& op) {
    for (Index i = 0; i < op.to.rows; ++i) {
      for (Index j = 0; j < op.to.columns; ++j) {
        double value = op.from(op.rows ? op.rows[i] : i, op.columns ? op.columns[j] : j);
        if (op.centre) value -= op.centre[j];
        if (op.factors) value *= op.factors[j];
        if (op.row_factors) value *= op.row_factors[i];
        op.to(i, j) = static_cast<To>(value * op.scale + op.plus);
      }
    }
  }

  template <class From, class To>
  static void run(const Add<From, To>& op) {
    for (Index i = 0; i < op.from.rows; ++i) {
      for (Index j = 0; j < op.from.columns; ++j) {
        To& to = op.to(op.rows ? op.rows[i] : i, j);
        to = (op.keep == 0 ? 0 : double{op.keep} * to) + double{op.scale} * op.from(i, j);
      }
    }
  }

  template <class T>
  static void run(const SumRows<T>& op) {
    for (Index s = 0; s < op.sums.rows; ++s) {
      const Index first = op.offsets ? op.offsets[s] : s * op.run;
      const Index end = op.offsets ? op.offsets[s + 1] : std::min(first + op.run, op.from.rows);
      for (Index j = 0; j < op.from.columns; ++j) {
        double sum = 0;
        double square = 0;
        for (Index i = first; i < end; ++i) {
          sum += op.from(i, j);
          square += double{op.from(i, j)} * op.from(i, j);
        }
        op.sums(s, j) = sum;
        if (op.squares.data) op.squares(s, j) = square;
      }
    }
  }

  template <class T>
  static void run(const Symmetrise<T>& op) {
    for (Index i = 0; i < op.square.rows; ++i) {
      for (Index j = 0; j < i; ++j) op.square(j, i) = op.square(i, j);
    }
  }
};

}  // namespace

OperationTable<> naive_arrays() { return operation_table<NaiveArrays>(array_operations); }

}  // namespace relspace::reference
