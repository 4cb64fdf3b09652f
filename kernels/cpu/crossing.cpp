#include "kernels/cpu/crossing.hpp"

#include "base/parallel.hpp"
#include "base/vectorized.hpp"

namespace relspace::cpu {
namespace {

using Rows = MatrixView<const std::uint8_t>;

Rows crossed_part(Rows rows) {
  const auto [length, start] = Thirds(rows.columns / 4);
  return rows.column_range(4 * start, 8 * length);
}

RELSPACE_VECTORIZED void add_products(Rows part, std::int16_t offset, std::int32_t* terms) {
  const Index third = part.columns / 2;
  for (Index i = 0; i < part.rows; ++i) {
    const std::uint8_t* row = &part(i, 0);
    std::int32_t sum = 0;
    for (Index k = 0; k < third; ++k) {
      sum += std::int16_t{row[k]} * static_cast<std::int16_t>(row[third + k] + offset);
    }
    terms[i] += 2 * sum;
  }
}

RELSPACE_VECTORIZED void raise_peaks(Rows part, std::uint8_t* peaks) {
  for (Index i = 0; i < part.rows; ++i) {
    const std::uint8_t* row = &part(i, 0);
    for (Index k = 0; k < part.columns; ++k) peaks[k] = std::max(peaks[k], row[k]);
  }
}

RELSPACE_VECTORIZED bool sums_fit(const std::uint8_t* a, const std::uint8_t* b, Index third) {
  std::uint16_t bits = 0;
  for (Index k = 0; k < third; ++k) bits |= (a[k] + b[third + k]) | (a[third + k] + b[k]);
  return bits <= 255;
}

}  // namespace

void add_excess(Rows rows, std::int16_t offset, std::int32_t* terms) {
  add_products(crossed_part(rows), offset, terms);
}

Peaks::Peaks(const FeatureSets& sets) : of_set_(sets.size()) {
  parallel_for(sets.size(), [&](Index set) {
    // A small set would not repay its check, and a huge one is likely to fail it.
    const Index rows = sets.row_count(set);
    if (rows < 64 || rows * sets.dimension > 1 << 24) return;
    const Rows part = crossed_part(sets.rows<std::uint8_t>(set));
    of_set_[set].resize(part.columns);
    raise_peaks(part, of_set_[set].data());
  });
}

bool Peaks::fit(Index set, const Peaks& others, Index other) const {
  const std::vector<std::uint8_t>& a = of_set_[set];
  const std::vector<std::uint8_t>& b = others.of_set_[other];
  return !a.empty() && !b.empty() && sums_fit(a.data(), b.data(), std::ssize(a) / 2);
}

}  // namespace relspace::cpu
