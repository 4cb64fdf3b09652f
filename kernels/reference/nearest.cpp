#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "kernels/reference/backend.hpp"

namespace relspace::reference {
namespace {

// Doubles hold every element type, and every sum over 8-bit rows, exactly.
struct Doubles : PackedSets {
  using PackedSets::PackedSets;
  const FeatureSets values = source.converted(Element::float64);
};

MatrixView<const double> rows_of(const SetRange& range, Index set) {
  return static_cast<const Doubles*>(range.packed)->values.rows<double>(range.first + set);
}

float nothing_found(Measure measure) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  return measure == Measure::dot ? -infinity : infinity;
}

double compare(std::span<const double> a, std::span<const double> b, Measure measure) {
  double sum = 0;
  for (size_t k = 0; k < a.size(); ++k) {
    if (measure == Measure::hamming) {
      sum += std::popcount(static_cast<unsigned>(a[k]) ^ static_cast<unsigned>(b[k]));
    } else {
      sum += measure == Measure::dot ? a[k] * b[k] : (a[k] - b[k]) * (a[k] - b[k]);
    }
  }
  return sum;
}

struct Match {
  float value;
  std::int32_t index;
};

std::vector<Match> best_matches(std::span<const double> query, MatrixView<const double> target,
                                Measure measure, Index count) {
  const double sign = measure == Measure::dot ? -1 : 1;
  std::vector<std::pair<double, std::int32_t>> ranked;
  ranked.reserve(target.rows);
  for (std::int32_t row = 0; row < target.rows; ++row) {
    ranked.emplace_back(sign * compare(query, target.row(row), measure), row);
  }
  const Index found = std::min(count, target.rows);
  std::ranges::partial_sort(ranked, ranked.begin() + found);
  std::vector matches(count, Match{nothing_found(measure), -1});
  for (Index k = 0; k < found; ++k) {
    const double value = sign * ranked[k].first;
    matches[k] = {static_cast<float>(measure == Measure::distance ? std::sqrt(value) : value),
                  ranked[k].second};
  }
  return matches;
}

double sum_of(const std::vector<float>& values, Element element) {
  if (!is_integer(element)) {
    double sum = 0;
    for (const float value : values) sum += value;
    return sum;
  }
  // Each value is 0 or at least 1 in size, and so a multiple of 2^-23.
  __int128_t units = 0;
  for (const float value : values) units += static_cast<std::int64_t>(value * 0x1p23);
  return static_cast<double>(units) * 0x1p-23;
}

float fold(const std::vector<float>& values, Fold how, Element element) {
  if (how == Fold::max) return std::ranges::max(values);
  const double count = how == Fold::mean ? static_cast<double>(values.size()) : 1;
  return static_cast<float>(sum_of(values, element) / count);
}

void search(const NearestTask& task, const SetRange& queries, const SetRange& targets,
            const NearestOutput& output) {
  if (!output.wanted()) return;
  const FeatureSets& source = queries.packed->source;
  for (Index set = 0; set < queries.count; ++set) {
    const auto rows = rows_of(queries, set);
    const Index first_row = source.offsets[queries.first + set] - queries.first_row();
    for (Index column = 0; column < (task.paired ? 1 : targets.count); ++column) {
      const auto target = rows_of(targets, task.paired ? set : column);
      std::vector<float> values;
      for (Index row = 0; row < rows.rows; ++row) {
        const auto matches = best_matches(rows.row(row), target, task.measure, task.neighbors);
        for (Index k = 0; k < task.neighbors; ++k) {
          const Index place = column * task.neighbors + k;
          if (output.values.data) output.values(first_row + row, place) = matches[k].value;
          if (output.indices.data) output.indices(first_row + row, place) = matches[k].index;
        }
        values.push_back(matches[0].value);
      }
      if (!output.folded.data) continue;
      output.folded(set, column) = rows.rows == 0 || target.rows == 0
                                       ? nothing_found(task.measure)
                                       : fold(values, output.fold, source.element);
    }
  }
}

class Nearest : public NearestKernels {
  std::unique_ptr<PackedSets> pack(const FeatureSets& sets) const override {
    return std::make_unique<Doubles>(sets);
  }
  void nearest(const NearestTask& task) const override {
    search(task, task.a, task.b, task.forward);
    search(task, task.b, task.a, task.backward);
  }
};

}  // namespace

std::unique_ptr<NearestKernels> make_nearest() { return std::make_unique<Nearest>(); }

}  // namespace relspace::reference
