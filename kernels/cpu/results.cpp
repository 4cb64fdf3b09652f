// A float distance is defined by `compare`: the least over the target, the first on a tie. The
// sweep only proposes a row. The proposal stands if the runner-up's key is too large, by a
// worst-case bound on rounding, for any other row to match it; else the target is searched again.
#include "kernels/cpu/results.hpp"

#include <limits>

#include "base/parallel.hpp"
#include "base/vectorized.hpp"
#include "kernels/cpu/row_sums.hpp"

namespace relspace::cpu {
namespace {

float float_of(std::int32_t key) { return std::bit_cast<float>(ordered(key)); }

template <class T>
[[gnu::always_inline]] inline T compare_rows(const T* a, const T* b, Index dimension, bool dot) {
  return dot ? sum_terms(a, b, dimension, product) : sum_terms(a, b, dimension, squared_difference);
}

// The squared distances or dot products of one query with `count` rows. `space` holds two rows.
RELSPACE_VECTORIZED void compare(const FeatureSets& a, Index query, const FeatureSets& b,
                                 Index first, Index count, bool dot, float* space, double* out) {
  const Index dimension = a.dimension;
  if (a.element == Element::float64) {
    const double* x = &a.rows<double>()(query, 0);
    for (Index j = 0; j < count; ++j) {
      out[j] = compare_rows(x, &b.rows<double>()(first + j, 0), dimension, dot);
    }
    return;
  }
  const float* x = float_row(a, query, space);
  for (Index j = 0; j < count; ++j) {
    const float* y = float_row(b, first + j, space + dimension);
    out[j] = compare_rows(x, y, dimension, dot);
    if (dot || out[j] > 1e-30) continue;
    double tiny = 0;  // Its terms may have underflowed.
    for (Index k = 0; k < dimension; ++k) tiny += (double{x[k]} - y[k]) * (double{x[k]} - y[k]);
    out[j] = tiny;
  }
}

// The least squared distance, and the first row that has it.
std::pair<double, std::int32_t> search_again(const FeatureSets& a, Index query,
                                             const SetRows& target, float* space) {
  constexpr Index batch = 64;
  std::array<double, batch> squared;
  std::pair<double, std::int32_t> best{std::numeric_limits<double>::infinity(), -1};
  for (Index first = 0; first < target.count && best.first > 0; first += batch) {
    const Index count = std::min(batch, target.count - first);
    compare(a, query, target.sets, target.first + first, count, false, space, squared.data());
    for (Index j = 0; j < count; ++j) {
      if (squared[j] < best.first) best = {squared[j], first + j};
    }
  }
  return best;
}

// How often a key is rounded, at worst, by a share of (|a| + |b|)^2. Plain sums reach half of that,
// in a step for each word. Crossed sums reach all of it, in two steps for three words. Terms are
// summed in 32 parts.
double product_roundings(const Encoding& encoding) {
  if (encoding.form != Form::products) return 0;
  const auto depth = static_cast<double>(encoding.depth);
  return encoding.crossed ? 0.75 * depth + 48 : 0.55 * depth + 32;
}

// The largest key that a row can have if `compare` puts it within `squared` of the query.
class KeyBound {
 public:
  KeyBound(const Encoding& encoding, const SetRows& target)
      : compare_error_((static_cast<double>(encoding.depth) / 16 + 64) * rounding),
        product_error_(product_roundings(encoding) * rounding),
        farthest_(std::sqrt(*std::max_element(target.norms, target.norms + target.count))) {}

  double operator()(double squared, float query_norm) const {
    const double distance = std::sqrt(squared) * (1 + compare_error_);
    const double query = std::sqrt(query_norm);
    const double reach = query + std::min(farthest_, query + distance);  // |a| + |b|, centred
    const double centred = distance + 2 * rounding * reach;
    return centred * centred + product_error_ * reach * reach + 1e-36;  // The last for underflow.
  }

 private:
  static constexpr double rounding = 0x1p-24;
  double compare_error_;
  double product_error_;
  double farthest_;
};

RELSPACE_VECTORIZED void decode(const Encoding& encoding, Measure measure, const std::int32_t* keys,
                                const std::int32_t* terms, Index count, float* values) {
  const bool integers = encoding.integers();
  const auto each = [&](auto value_of) {
    for (Index i = 0; i < count; ++i) {
      values[i] = static_cast<float>(value_of(integers && terms ? keys[i] + terms[i] : keys[i]));
    }
  };
  if (measure == Measure::dot) {
    if (integers) return each([](std::int32_t key) { return -key; });
    return each([](std::int32_t key) { return 0 - float_of(key); });
  }
  if (measure == Measure::squared_distance) {
    if (integers) return each([](std::int32_t key) { return key; });
    return each([](std::int32_t key) { return float_of(key); });
  }
  // A float holds the sums of 256 bytes, and then its root is the double's root, rounded.
  if (integers && encoding.depth <= 64)
    return each([](std::int32_t key) { return std::sqrt(static_cast<float>(key)); });
  if (integers) return each([](std::int32_t key) { return std::sqrt(static_cast<double>(key)); });
  each([](std::int32_t key) { return std::sqrt(float_of(key)); });
}

RELSPACE_VECTORIZED double sum_of(std::span<const float> values) {
  std::array<double, 8> sums{};
  const size_t whole = values.size() / 8 * 8;
  for (size_t first = 0; first < whole; first += 8) {
#pragma omp simd
    for (size_t i = 0; i < 8; ++i) sums[i] += values[first + i];
  }
  double sum =
      ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
  for (const float value : values.subspan(whole)) sum += value;
  return sum;
}

// Values from uint8 rows are multiples of 2^-23 below 2^16, or integers below 2^31. A double adds
// 2^14 of either exactly.
double exact_sum_of(std::span<const float> values) {
  constexpr size_t run = 1 << 14;
  if (values.size() <= run) return sum_of(values);
  __int128_t units = 0;
  for (size_t first = 0; first < values.size(); first += run) {
    const double sum = sum_of(values.subspan(first, std::min(run, values.size() - first)));
    units += static_cast<__int128_t>(sum * 0x1p23);
  }
  return static_cast<double>(units) * 0x1p-23;
}

float fold(std::span<const float> values, Fold how, Element element) {
  if (how == Fold::max) return std::ranges::max(values);
  const double sum = element == Element::uint8 ? exact_sum_of(values) : sum_of(values);
  return static_cast<float>(how == Fold::mean ? sum / static_cast<double>(values.size()) : sum);
}

template <class T>
void write_column(const MatrixView<T>& to, const Place& place, Index count, auto value_at) {
  if (to.data == nullptr || count == 0) return;
  T* first = &to(place.first_row, place.column);
  const Index stride = to.row_stride;
  for (Index i = 0; i < count; ++i) first[i * stride] = value_at(i);
}

}  // namespace

void decode_keys(const Encoding& encoding, Measure measure, const std::int32_t* keys,
                 const std::int32_t* terms, Index count, float* values) {
  decode(encoding, measure, keys, terms, count, values);
}

double squared_distance(const FeatureSets& a, Index a_row, const FeatureSets& b, Index b_row) {
  std::array<float, 2 * differences_up_to> space;
  double squared = 0;
  compare(a, a_row, b, b_row, 1, false, space.data(), &squared);
  return squared;
}

void refine(const Encoding& encoding, Measure measure, const SetRows& queries,
            const SetRows& target, const MinimaView& minima, float* values,
            const std::function<void()>& checkpoint) {
  std::optional<KeyBound> bound;
  if (!encoding.centre.empty()) bound.emplace(encoding, target);
  const Index block = divide_up(1 << 26, target.count * encoding.depth);
  parallel_blocks(queries.count, block, [&](Index first, Index count) {
    if (checkpoint && first > 0) checkpoint();
    thread_local std::vector<float> space;
    space.resize(2 * encoding.depth);
    float* rows = space.data();
    for (Index i = first; i < first + count; ++i) {
      // Uncentred differences are final unless they underflow.
      if (!bound && !encoding.dot && float_of(minima.best[i]) >= 0x1p-125F) continue;
      const Index query = queries.first + i;
      double best = 0;
      compare(queries.sets, query, target.sets, target.first + minima.index[i], 1, encoding.dot,
              rows, &best);
      const bool doubtful = bound ? float_of(minima.second[i]) <= (*bound)(best, queries.norms[i])
                                  : !encoding.dot && best > 0;
      if (doubtful)
        std::tie(best, minima.index[i]) = search_again(queries.sets, query, target, rows);
      values[i] = static_cast<float>(measure == Measure::distance ? std::sqrt(best) : best);
    }
  });
}

void write_results(const Place& place, std::span<const float> values, const std::int32_t* indices,
                   Element element) {
  const NearestOutput& output = place.output;
  write_column(output.values, place, std::ssize(values), [&](Index i) { return values[i]; });
  write_column(output.indices, place, std::ssize(values), [&](Index i) { return indices[i]; });
  if (output.folded.data)
    output.folded(place.set, place.column) = fold(values, output.fold, element);
}

void write_nothing_found(const Place& place, Index count, Measure measure) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const float nothing = measure == Measure::dot ? -infinity : infinity;
  write_column(place.output.values, place, count, [&](Index) { return nothing; });
  write_column(place.output.indices, place, count, [](Index) { return -1; });
  if (place.output.folded.data) place.output.folded(place.set, place.column) = nothing;
}

}  // namespace relspace::cpu
