#include "kernels/cpu/layout.hpp"

#include <cstring>

#include "base/parallel.hpp"
#include "base/vectorized.hpp"
#include "kernels/cpu/row_sums.hpp"

namespace relspace::cpu {
namespace {

// Threads take about this many values at a time.
constexpr Index block_values = 1 << 18;

template <class Part>
[[gnu::always_inline]] inline void encode_integers(MatrixView<const std::uint8_t> rows, Index depth,
                                                   std::int32_t* words) {
  using Aliasing [[gnu::may_alias]] = Part;
  for (Index i = 0; i < rows.rows; ++i, words += depth) {
    words[depth - 1] = 0;
    const std::uint8_t* row = &rows(i, 0);
    for (Index k = 0; k < rows.columns; ++k) reinterpret_cast<Aliasing*>(words)[k] = row[k];
  }
}

using AliasingFloat [[gnu::may_alias]] = float;

// Each returns the row's squared distance from the centre.
[[gnu::always_inline]] inline float encode_floats(const float* row, const Encoding& encoding,
                                                  std::int32_t* words) {
  if (encoding.centre.empty()) {
    std::memcpy(words, row, encoding.depth * sizeof(float));
    return 0;
  }
  return sum_terms(row, encoding.float_centre.data(), encoding.depth,
                   [=](const auto& x, const auto& centre, Index k, auto& square) {
                     const auto centred = x - centre;
                     std::memcpy(words + k, &centred, sizeof centred);
                     square = centred * centred;
                   });
}

[[gnu::always_inline]] inline float encode_doubles(const double* row, const Encoding& encoding,
                                                   std::int32_t* words) {
  auto* to = reinterpret_cast<AliasingFloat*>(words);
  const Index dimension = encoding.depth;
  if (encoding.centre.empty()) {
    for (Index k = 0; k < dimension; ++k) to[k] = static_cast<float>(row[k]);
    return 0;
  }
  const double* centre = encoding.centre.data();
  for (Index k = 0; k < dimension; ++k) to[k] = static_cast<float>(row[k] - centre[k]);
  return static_cast<float>(sum_terms(row, centre, dimension, squared_difference));
}

RELSPACE_VECTORIZED void encode_rows(const Encoding& encoding, const FeatureSets& sets, Index first,
                                     Index count, std::int32_t* words, float* norms,
                                     std::int32_t* terms) {
  if (encoding.integers()) {
    const auto rows = sets.rows<std::uint8_t>().row_range(first, count);
    if (encoding.form == Form::bytes) {
      return encode_integers<std::uint8_t>(rows, encoding.depth, words);
    }
    return encode_integers<std::int16_t>(rows, encoding.depth, words);
  }
  const Index dimension = sets.dimension;
  thread_local std::vector<float> widened;
  widened.resize(dimension);
  for (Index i = 0; i < count; ++i) {
    std::int32_t* to = words + i * dimension;
    norms[i] = sets.element == Element::float64
                   ? encode_doubles(&sets.rows<double>()(first + i, 0), encoding, to)
                   : encode_floats(float_row(sets, first + i, widened.data()), encoding, to);
  }
  const auto [length, start] = Thirds(dimension);
  for (Index i = 0; i < count; ++i) {
    const auto* third = reinterpret_cast<const float*>(words + i * dimension + start);
    const float excess = encoding.crossed ? sum_terms(third, third + length, length, product) : 0;
    terms[i] = std::bit_cast<std::int32_t>(norms[i] + 2 * excess);
  }
}

// For each row, the sum of x (square x + linear) over its values.
RELSPACE_VECTORIZED void integer_terms(MatrixView<const std::uint8_t> rows, std::int16_t square,
                                       std::int16_t linear, std::int32_t* terms) {
  for (Index i = 0; i < rows.rows; ++i) {
    const std::uint8_t* row = &rows(i, 0);
    std::int32_t sum = 0;
    for (Index k = 0; k < rows.columns; ++k) {
      sum += std::int16_t{row[k]} * static_cast<std::int16_t>(square * row[k] + linear);
    }
    terms[i] = sum;
  }
}

// Floats of at least 2^-39 differ by at least 2^-62, whose square is a normal number.
RELSPACE_VECTORIZED bool has_tiny_value(const FeatureSets& sets) {
  int any = 0;
  const auto look = [&](const float* values, Index count) {
    for (Index k = 0; k < count; ++k) {
      any |= static_cast<int>(values[k] != 0 && std::abs(values[k]) < 0x1p-39F);
    }
  };
  if (sets.element == Element::float32) {
    look(sets.rows<float>().data, sets.row_count() * sets.dimension);
  } else {
    std::vector<float> widened(sets.dimension);
    for (Index i = 0; i < sets.row_count(); ++i)
      look(float_row(sets, i, widened.data()), sets.dimension);
  }
  return any != 0;
}

// The mean of a few hundred rows spread over the sets.
std::vector<double> rough_mean(const FeatureSets& sets) {
  const Index step = sets.row_count() / 256 + 1;
  const auto count = static_cast<double>(divide_up(sets.row_count(), step));
  std::vector<double> mean(sets.dimension);
  std::vector<float> widened(sets.dimension);
  const auto add = [&](const auto* row) {
    for (Index k = 0; k < sets.dimension; ++k) mean[k] += row[k] / count;
  };
  for (Index i = 0; i < sets.row_count(); i += step) {
    if (sets.element == Element::float64) {
      add(&sets.rows<double>()(i, 0));
    } else {
      add(float_row(sets, i, widened.data()));
    }
  }
  return mean;
}

// Turns (width, depth) words into (depth, width), and takes the offset from bytes.
RELSPACE_VECTORIZED void transpose(const std::int32_t* rows, Index width, const Encoding& encoding,
                                   int lane_offset, std::int32_t* vectors) {
  const Index depth = encoding.depth;
  for (Index first = 0; first < width; first += 4) {
    for (Index k = 0; k < depth; ++k) {
      for (Index i = first; i < first + 4; ++i) vectors[k * width + i] = rows[i * depth + k];
    }
  }
  if (encoding.form == Form::bytes) {
    const auto flipped = static_cast<std::int32_t>(lane_offset * 0x01010101U);
    for (Index i = 0; i < depth * width; ++i) vectors[i] ^= flipped;
  }
}

}  // namespace

bool Encoding::in_place(const FeatureSets& sets) const {
  if (form == Form::bytes) return sets.dimension % 4 == 0;
  return sets.element == Element::float32 && centre.empty();
}

void Encoding::encode(const FeatureSets& sets, Index first, Index count, std::int32_t* words,
                      float* norms, std::int32_t* terms) const {
  encode_rows(*this, sets, first, count, words, norms, terms);
}

CpuSets::CpuSets(const FeatureSets& sets, const Sweeper& sweeper)
    : PackedSets(sets), sweeper_(sweeper), first_lanes_{0} {
  for (Index set = 0; set < sets.size(); ++set) {
    first_lanes_.push_back(first_lanes_.back() + round_up(sets.row_count(set), sweeper.width));
  }
  aligned_ = sets.size() == 1 || first_lanes_.back() <= sets.row_count() + sets.row_count() / 4;
  if (!aligned_) first_lanes_.assign(sets.offsets.begin(), sets.offsets.end());
}

Encoding CpuSets::make_encoding(bool dot) const {
  const Index dimension = source.dimension;
  if (source.element == Element::uint8) {
    const Form form = sweeper_.uint8_form;
    // Shorter rows gain little, and the terms of much longer ones could overflow.
    const bool suits = dimension % 4 == 0 && dimension > 128 && dimension <= 4096;
    return {form, dot, divide_up(dimension, form == Form::bytes ? 4 : 2),
            sweeper_.crosses && !dot && suits};
  }
  const bool differences = !dot && dimension <= differences_up_to;
  Encoding encoding{differences ? Form::differences : Form::products, dot, dimension};
  // A dot product is final, and crossing would cost it its precision beside a much longer row.
  encoding.crossed = sweeper_.crosses && !dot && !differences;
  if (!dot && (!differences || source.element == Element::float64)) {
    encoding.centre = rough_mean(source);
    encoding.float_centre.assign(encoding.centre.begin(), encoding.centre.end());
  }
  return encoding;
}

void CpuSets::fill_vectors(Lanes& lanes, Index first, Index count) const {
  const Encoding& encoding = lanes.encoding;
  const Index width = sweeper_.width;
  std::vector<std::int32_t> rows(width * encoding.depth);
  Index set = std::ranges::upper_bound(first_lanes_, first * width) - first_lanes_.begin() - 1;
  for (Index lane = first * width; lane < (first + count) * width; lane += width) {
    while (first_lanes_[set + 1] <= lane) ++set;
    const Index row = source.offsets[set] + lane - first_lanes_[set];
    const Index real = std::min(width, source.offsets[aligned_ ? set + 1 : source.size()] - row);
    float* norms = &lanes.norms[lane];
    std::int32_t* terms = &lanes.terms[lane];
    if (encoding.in_place(source)) {
      std::memcpy(rows.data(), &source.descriptors[row * source.row_bytes()],
                  real * source.row_bytes());
    } else {
      encoding.encode(source, row, real, rows.data(), norms, terms);
    }
    if (encoding.integers() && !encoding.dot) {
      integer_terms(source.rows<std::uint8_t>().row_range(row, real), 1, 0, terms);
    }
    for (Index i = real; i < width; ++i) {
      std::copy_n(&rows[(real - 1) * encoding.depth], encoding.depth, &rows[i * encoding.depth]);
      terms[i] = terms[real - 1];
    }
    if (!lanes.crossed_terms.empty()) {
      std::copy_n(terms, width, &lanes.crossed_terms[lane]);
      add_excess({reinterpret_cast<const std::uint8_t*>(rows.data()), width, source.dimension},
                 -128, &lanes.crossed_terms[lane]);
    }
    transpose(rows.data(), width, encoding, sweeper_.lane_offset,
              &lanes.words[lane * encoding.depth]);
  }
}

const Lanes& CpuSets::lanes(bool dot) const {
  return lanes_[dot].get([&] {
    Lanes lanes{make_encoding(dot)};
    const Index count = round_up(first_lanes_.back(), sweeper_.width);
    lanes.words.resize(count * lanes.encoding.depth);
    lanes.terms.resize(count);
    lanes.norms.resize(count);
    if (lanes.encoding.crossed && lanes.encoding.integers()) lanes.crossed_terms.resize(count);
    parallel_blocks(count / sweeper_.width, divide_up(block_values / 16, source.dimension),
                    [&](Index first, Index vectors) { fill_vectors(lanes, first, vectors); });
    return lanes;
  });
}

// With a - offset in the lanes, a.b = (a - offset).b + offset sum(b).
const std::vector<std::int32_t>& CpuSets::row_terms(bool dot) const {
  return row_terms_[dot].get([&] {
    std::vector<std::int32_t> terms(source.row_count());
    parallel_blocks(
        source.row_count(), block_values / source.dimension, [&](Index first, Index count) {
          integer_terms(source.rows<std::uint8_t>().row_range(first, count), dot ? 0 : 1,
                        (dot ? -1 : -2) * sweeper_.lane_offset, &terms[first]);
        });
    return terms;
  });
}

const std::vector<std::int32_t>& CpuSets::crossed_row_terms() const {
  return crossed_row_terms_.get([&] {
    std::vector<std::int32_t> terms = row_terms(false);
    parallel_blocks(
        source.row_count(), block_values / source.dimension, [&](Index first, Index count) {
          add_excess(source.rows<std::uint8_t>().row_range(first, count), 128, &terms[first]);
        });
    return terms;
  });
}

const Peaks& CpuSets::peaks() const {
  return peaks_.get([&] { return Peaks(source); });
}

const BoxTree& CpuSets::tree(Index set) const {
  const auto& trees = trees_.get([&] { return std::make_unique<Lazy<BoxTree>[]>(source.size()); });
  return trees[set].get([&] { return BoxTree(source, set); });
}

bool CpuSets::may_underflow() const {
  return may_underflow_.get([&] { return has_tiny_value(source); });
}

}  // namespace relspace::cpu
