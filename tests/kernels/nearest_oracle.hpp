// Test sets for the nearest-feature kernel, and the brute force that it is held against.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>

#include "base/half.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "kernels/backend.hpp"

namespace relspace {

using Sizes = std::vector<Index>;

// Cuts off the bits that do not fit. For float16, `value` is below 65,504.
inline std::uint16_t narrowed(double value, Element element) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (element == Element::bfloat16) return bits >> 16;
  const auto scaled = std::bit_cast<std::uint32_t>(static_cast<float>(std::abs(value)) * 0x1p-112F);
  return (bits >> 16 & 0x8000) | scaled >> 13;
}

// value(row, k) gives each value in turn; rows count through all the sets.
inline FeatureSets make_sets(Element element, const Sizes& sizes, Index dimension,
                             const std::function<double(Index, Index)>& value) {
  std::vector<Index> offsets{0};
  for (const Index size : sizes) offsets.push_back(offsets.back() + size);
  const auto filled = [&](auto convert) {
    std::vector<decltype(convert(0.0))> values(offsets.back() * dimension);
    for (Index i = 0; i < std::ssize(values); ++i) {
      values[i] = convert(value(i / dimension, i % dimension));
    }
    return Array(std::move(values)).template as<std::byte>();
  };
  const auto bytes = element == Element::uint8  ? filled([](double x) { return std::uint8_t(x); })
                     : element == Element::int8 ? filled([](double x) { return std::int8_t(x); })
                     : element == Element::float32 ? filled([](double x) { return float(x); })
                     : element == Element::float64
                         ? filled([](double x) { return x; })
                         : filled([&](double x) { return narrowed(x, element); });
  return {element, dimension, bytes, offsets};
}

inline FeatureSets random_sets(Element element, const Sizes& sizes, Index dimension,
                               Random& random) {
  return make_sets(element, sizes, dimension, [&](Index, Index) {
    if (!is_integer(element)) return 2 * random.uniform() - 1;
    return double(random.below(256) - (element == Element::int8 ? 128 : 0));
  });
}

// What to ask of a back end. The ranges leave out `skip` sets at each end.
struct Question {
  enum Wanted { values = 1, indices = 2, folded = 4, everything = 7 };

  Measure measure = Measure::distance;
  Fold fold = Fold::mean;
  int forward = everything;
  int backward = everything;
  bool paired = false;
  bool transposed = false;  // Whether outputs are stored by columns.
  Index skip = 0;
  Index neighbors = 1;
};

// An output with a border, which must come back untouched.
template <class T>
struct Guarded {
  static constexpr T untouched = -77;
  Matrix<T> storage;
  MatrixView<T> view;

  Guarded(bool wanted, Index rows, Index columns, bool transposed)
      : storage((transposed ? columns : rows) + 2, (transposed ? rows : columns) + 3, untouched) {
    const MatrixView<T> whole = transposed ? storage.view().transposed() : storage.view();
    if (wanted) view = whole.row_range(1, rows).column_range(1, columns);
  }
  Guarded(Guarded&&) = default;

  bool border_intact() const {
    return std::ranges::count(storage.values, untouched) >=
           std::ssize(storage.values) - view.rows * view.columns;
  }
};

struct Answer {
  Guarded<float> values;
  Guarded<std::int32_t> indices;
  Guarded<float> folded;

  Answer(const Question& question, int wanted, const SetRange& queries, const SetRange& targets)
      : Answer(wanted, queries, (question.paired ? 1 : targets.count) * question.neighbors,
               question.transposed) {}
  NearestOutput output(Fold fold) const { return {values.view, indices.view, folded.view, fold}; }

 private:
  Answer(int wanted, const SetRange& queries, Index columns, bool transposed)
      : values((wanted & Question::values) != 0, queries.row_count(), columns, transposed),
        indices((wanted & Question::indices) != 0, queries.row_count(), columns, transposed),
        folded((wanted & Question::folded) != 0, queries.count, columns, transposed) {}
};

inline std::pair<Answer, Answer> ask(const Backend& backend, const FeatureSets& a,
                                     const FeatureSets& b, const Question& question) {
  const auto packed_a = backend.nearest->pack(a);
  const auto packed_b = backend.nearest->pack(b);
  const SetRange range_a{packed_a.get(), question.skip, a.size() - 2 * question.skip};
  const SetRange range_b{packed_b.get(), question.skip, b.size() - 2 * question.skip};
  Answer forward(question, question.forward, range_a, range_b);
  Answer backward(question, question.backward, range_b, range_a);
  backend.nearest->nearest({range_a,
                            range_b,
                            question.measure,
                            question.paired,
                            forward.output(question.fold),
                            backward.output(question.fold),
                            {},
                            question.neighbors});
  return {std::move(forward), std::move(backward)};
}

// Brute force in 64-bit integers for 8 bits, which must match exactly, and in double for floats.
class Oracle {
 public:
  Oracle(const FeatureSets& queries, const FeatureSets& targets, const Question& question)
      : exact_(is_integer(queries.element)),
        queries_(inner(queries, question.skip)),
        targets_(inner(targets, question.skip)),
        question_(question) {}

  void check(const Answer& answer) const {
    ASSERT_TRUE(answer.values.border_intact() && answer.indices.border_intact() &&
                answer.folded.border_intact());
    if (!answer.output({}).wanted()) return;
    for (Index set = 0; set < queries_.size(); ++set) {
      for (Index column = 0; column < (question_.paired ? 1 : targets_.size()); ++column) {
        ASSERT_NO_FATAL_FAILURE(question_.neighbors == 1 ? check_pair(answer, set, column)
                                                         : check_neighbors(answer, set, column))
            << "set " << set << " of " << queries_.row_count(set) << " rows, column " << column;
      }
    }
  }

 private:
  static FeatureSets inner(const FeatureSets& sets, Index skip) {
    return sets.slice(skip, sets.size() - 2 * skip).converted(Element::float64);
  }
  bool dot() const { return question_.measure == Measure::dot; }

  template <class Sum>
  static double add_up(const double* a, const double* b, Index dimension, bool dot) {
    Sum sum = 0;
    for (Index k = 0; k < dimension; ++k) {
      sum += dot ? Sum(a[k]) * Sum(b[k]) : Sum(a[k] - b[k]) * Sum(a[k] - b[k]);
    }
    return double(sum);
  }
  double differing_bits(const double* a, const double* b) const {
    int count = 0;
    for (Index k = 0; k < queries_.dimension; ++k) {
      for (int bits = int(a[k]) ^ int(b[k]); bits != 0; bits /= 2) count += bits % 2;
    }
    return count;
  }
  double measure(const double* a, const double* b) const {
    if (question_.measure == Measure::hamming) return differing_bits(a, b);
    const double sum = exact_ ? add_up<std::int64_t>(a, b, queries_.dimension, dot())
                              : add_up<double>(a, b, queries_.dimension, dot());
    return question_.measure == Measure::distance ? std::sqrt(sum) : sum;
  }
  double norm(const double* a) const {
    return std::sqrt(add_up<double>(a, a, queries_.dimension, true));
  }

  float nothing_found() const {
    return std::numeric_limits<float>::infinity() * (dot() ? -1.0F : 1.0F);
  }

  // The error that floats may have in `value`, the measure of these two rows.
  double allowance(const double* a, const double* b, double value) const {
    return exact_ ? 0 : dot() ? 1e-4 * norm(a) * norm(b) : 1e-4 * value;
  }

  void check_neighbors(const Answer& answer, Index set, Index column) const {
    const auto target = targets_.rows<double>(question_.paired ? set : column);
    std::vector<double> all(target.rows);
    for (Index row = queries_.offsets[set]; row < queries_.offsets[set + 1]; ++row) {
      const double* query = &queries_.rows<double>()(row, 0);
      for (Index j = 0; j < target.rows; ++j) all[j] = measure(query, &target(j, 0));
      std::vector<Index> order = first_indices(target.rows);
      const auto last = order.begin() + std::min(question_.neighbors, target.rows);
      std::ranges::partial_sort(order, last, {},
                                [&](Index j) { return std::pair(dot() ? -all[j] : all[j], j); });
      std::vector<Index> given;
      bool rounded = false;  // Whether rounding has changed the order of the places so far.
      for (Index k = 0; k < question_.neighbors; ++k) {
        const Index place = column * question_.neighbors + k;
        const Index right = k < target.rows ? order[k] : -1;
        const double best = right < 0 ? nothing_found() : all[right];
        const double allowed = right < 0 ? 0 : allowance(query, &target(right, 0), best);
        if (answer.values.view.data) {
          ASSERT_TRUE(near(answer.values.view(row, place), float(best), allowed))
              << "row " << row << ", place " << k;
        }
        if (!answer.indices.view.data) continue;
        const Index index = answer.indices.view(row, place);
        if (index != right) {
          ASSERT_TRUE(right >= 0 && 0 <= index && index < target.rows)
              << "row " << row << ", place " << k << " got " << index;
          const double error = std::abs(all[index] - best);
          ASSERT_TRUE((0 < error || rounded) && error <= allowed)
              << "row " << row << ", place " << k << ": " << index << ", not " << right;
          rounded = true;
        }
        ASSERT_TRUE(index < 0 || std::ranges::count(given, index) == 0)
            << "row " << row << " got " << index << " twice";
        given.push_back(index);
      }
    }
  }

  void check_pair(const Answer& answer, Index set, Index column) const {
    const auto target = targets_.rows<double>(question_.paired ? set : column);
    const float nothing = nothing_found();
    long double sum = 0;  // Exact for these tests' uint8 values.
    float largest = -std::numeric_limits<float>::infinity();
    double slack = 0;
    double largest_slack = 0;
    for (Index row = queries_.offsets[set]; row < queries_.offsets[set + 1]; ++row) {
      const double* query = &queries_.rows<double>()(row, 0);
      double best = nothing;
      Index first = -1;
      for (Index j = 0; j < target.rows; ++j) {
        const double value = measure(query, &target(j, 0));
        if (dot() ? value > best : value < best) best = value, first = j;
      }
      const double allowed = first < 0 ? 0 : allowance(query, &target(first, 0), best);
      if (answer.values.view.data) {
        ASSERT_TRUE(near(answer.values.view(row, column), float(best), allowed)) << "row " << row;
      }
      if (answer.indices.view.data && answer.indices.view(row, column) != first) {
        // Rounding may choose another row, but never a later one that ties.
        const Index index = answer.indices.view(row, column);
        ASSERT_TRUE(0 <= index && index < target.rows) << "row " << row << " got " << index;
        const double error = std::abs(measure(query, &target(index, 0)) - best);
        ASSERT_TRUE(0 < error && error <= allowed) << row << ": " << index << ", not " << first;
      }
      sum += float(best);
      largest = std::max(largest, float(best));
      slack += allowed;
      largest_slack = std::max(largest_slack, allowed);
    }
    if (!answer.folded.view.data) return;
    const float folded = answer.folded.view(set, column);
    const double count = question_.fold == Fold::mean ? double(queries_.row_count(set)) : 1;
    if (queries_.row_count(set) == 0 || target.rows == 0) {
      ASSERT_EQ(folded, nothing);
    } else if (question_.fold == Fold::max) {
      ASSERT_TRUE(near(folded, largest, largest_slack));
    } else {
      ASSERT_TRUE(near(folded, float(double(sum) / count), slack / count));
    }
  }

  static testing::AssertionResult near(float got, float expected, double allowed) {
    if (got == expected || std::abs(got - expected) <= allowed) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "got " << got << ", not " << expected;
  }

  bool exact_;
  FeatureSets queries_;
  FeatureSets targets_;
  Question question_;
};

// Asks, and holds both directions against the oracle.
inline void check(const Backend& backend, const FeatureSets& a, const FeatureSets& b,
                  const Question& question) {
  SCOPED_TRACE(text("elements ", int(a.element), " and ", int(b.element), ", dimension ",
                    a.dimension, ", measure ", int(question.measure), ", fold ", int(question.fold),
                    ", wanted ", question.forward, " and ", question.backward, ", paired ",
                    question.paired, ", neighbors ", question.neighbors));
  const auto [forward, backward] = ask(backend, a, b, question);
  Oracle(a, b, question).check(forward);
  Oracle(b, a, question).check(backward);
}

}  // namespace relspace
