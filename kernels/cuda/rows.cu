#include "kernels/cuda/rows.hpp"

#include "kernels/cuda/elements.cuh"

namespace relspace::cuda {
namespace {

// The tensor cores take two pieces of a row at a time.
int pieces_in_row(const FeatureSets& sets) {
  const Index step = size_of(sets.element) <= 2 ? 2 : 1;
  return static_cast<int>(divide_up(sets.row_bytes(), step * sizeof(Piece)) * step);
}

// Lanes that pack a row together.
constexpr int team = 8;

// The first `bytes` of a piece, by the widest loads that their place allows.
__device__ __forceinline__ Piece piece_at(const std::uint8_t* from, int bytes) {
  const auto alignment = reinterpret_cast<std::uintptr_t>(from) | min(bytes, int{sizeof(Piece)});
  if (alignment % sizeof(Piece) == 0 && bytes > 0) return *reinterpret_cast<const Piece*>(from);
  Piece piece{};
#pragma unroll
  for (int byte = 0; byte < int{sizeof(Piece)}; ++byte) {
    if (byte < bytes) piece.words[byte / 4] |= std::uint32_t{from[byte]} << (byte % 4 * 8);
  }
  return piece;
}

// The arrays of GpuSets. The terms of floats are multiples of the squared norm.
struct TermArrays {
  std::uint32_t* distances;
  std::uint32_t* dots;
  std::uint32_t* others;  // Or null.
  float distance_scale;
  float dot_scale;
};

struct ByteTerms {
  bool is_signed;
  unsigned norm = 0;
  unsigned sum = 0;
  unsigned bits = 0;

  __device__ void take(Element /*element*/, Piece& piece) {
#pragma unroll
    for (unsigned& word : piece.words) {
      if (is_signed) word ^= 0x80808080;
      norm = __dp4a(word, word, norm);
      sum = __dp4a(word, 0x01010101U, sum);
      bits += __popc(word);
    }
  }
  // For int8, -(u - 128).(v - 128) = -u.v + 128 sum(u - 64) + 128 sum(v - 64).
  __device__ void write(const Side& side, int row, const TermArrays& out) const {
    const unsigned terms[]{sum_lanes(norm, team), sum_lanes(sum, team), sum_lanes(bits, team)};
    if (lane_number() % team != 0) return;
    out.distances[row] = terms[0];
    out.dots[row] = is_signed ? 128 * (terms[1] - 64 * side.row_bytes()) : 0;
    out.others[row] = terms[2];
  }
};

struct FloatTerms {
  float norm = 0;

  __device__ void take(Element element, const Piece& piece) {
    with_float_type(element, [&](auto type) {
#pragma unroll
      for (int k = 0; k < values_in_piece<decltype(type)>; ++k) {
        const auto value = static_cast<float>(number_in<decltype(type)>(piece, k));
        norm += value * value;
      }
    });
  }
  __device__ void write(const Side& side, int row, const TermArrays& out) const {
    const float whole = sum_lanes(norm, team);
    if (lane_number() % team != 0) return;
    const float base = side.is_padding(row) ? infinity : 0;
    out.distances[row] = __float_as_uint(base + out.distance_scale * whole);
    out.dots[row] = __float_as_uint(base + out.dot_scale * whole);
    if (out.others != nullptr) out.others[row] = __float_as_uint(base);
  }
};

// `given` holds the side's rows, of `row_bytes` each, without any padding.
template <class RowTerms>
__global__ void pack_rows(Side side, const std::uint8_t* given, int row_bytes, Piece* rows,
                          RowTerms terms, TermArrays out) {
  if (thread_number() / team >= side.row_count) return;  // Whole warps, as rows come in granules.
  const int row = static_cast<int>(thread_number() / team);
  const int set = side.set_of(row);
  given += side.given_row(min(row, side.start(set) + side.size(set) - 1)) * row_bytes;
  for (int i = lane_number() % team; i < side.pieces; i += team) {
    const int first_byte = i * int{sizeof(Piece)};
    Piece piece = piece_at(given + first_byte, row_bytes - first_byte);
    terms.take(side.element, piece);
    rows[Index{row} * side.pieces + i] = piece;
  }
  terms.write(side, row, out);
}

// For each granule, the last set that starts there or before.
Buffer<int> sets_of_granules(Stream& stream, const int* starts, int set_count, int granules) {
  Buffer<int> owned = stream.allocate<int>(granules);
  int* sets = owned.get();
  for_each(stream, granules, [=] __device__(Index i) {
    sets[i] = static_cast<int>(run_with(i * granule, starts, set_count));
  });
  return owned;
}

// Off the tensor cores, distances come from differences or from copies with terms of their own.
double packed_term_scale(const FeatureSets& sets, Measure measure) {
  if (on_tensor_cores(sets.element, sets.dimension)) {
    return term_scale(measure, sets.dimension, Rounding::tensor_cores);
  }
  const bool bounded = measure == Measure::dot && sets.dimension > small_dimension;
  return bounded ? term_scale(measure, sets.dimension, Rounding::float32) : 0;
}

}  // namespace

bool multiplies_halves() {
  // What counts is the code that the GPU runs, which may be older than the GPU.
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, reinterpret_cast<const void*>(pack_rows<FloatTerms>)),
        "loading the kernels");
  return compiled.ptxVersion >= 80;
}

bool on_tensor_cores(Element element, Index dimension) {
  return is_integer(element) ||
         (size_of(element) == 2 && dimension > small_dimension && multiplies_halves());
}

// With u = 2^-24, a product of D terms is off by at most D u |a| |b|, or by twice that on tensor
// cores, which truncate, and 2 |a| |b| <= |a|^2 + |b|^2. The norms and the differences that the
// score is compared with take D / 5 more. The 128 covers centring and the short sums. Parts miss
// 2^-16 of each factor and leave out a product as small, which makes 3 * 256 u and a little.
double term_scale(Measure measure, Index dimension, Rounding rounding) {
  const double each = rounding == Rounding::float32 ? 1.2 : 2.5;
  const double rest = rounding == Rounding::parts ? 128 + 800 : 128;
  const double bound = (each * static_cast<double>(dimension) + rest) * 0x1p-24;
  return measure == Measure::dot ? -bound / 2 : 1 - bound;
}

bool products_suffice(Element element, Index dimension) {
  return size_of(element) == 2 && on_tensor_cores(element, dimension) &&
         -2 * term_scale(Measure::dot, dimension, Rounding::tensor_cores) <= float_tolerance;
}

Index packing_bytes(const FeatureSets& sets, Index first, Index count) {
  const Index rows = sets.offsets[first + count] - sets.offsets[first];
  const Index padded = rows + count * (granule - 1) + tile;
  const Index row_bytes = pieces_in_row(sets) * Index{sizeof(Piece)};
  const Index for_tree = may_have_tree(sets.element, sets.dimension) ? row_bytes + tree_bytes : 0;
  return rows * sets.row_bytes() + padded * (row_bytes + Index{sizeof(Piece)} + for_tree);
}

GpuSets::GpuSets(Stream& stream, const FeatureSets& sets, Index first, Index count) {
  for (Index set = 0; set < count; ++set) {
    const Index end =
        host_starts_.back() + divide_up(sets.row_count(first + set), granule) * granule;
    if (std::max(end, set) > 1 << 30) throw OutOfMemory("a batch has over 2^30 rows");
    host_starts_.push_back(static_cast<int>(end));
  }
  const int rows = host_starts_.back();
  const int pieces = pieces_in_row(sets);
  rows_ = with_slack<Piece>(stream, rows, pieces);
  distance_terms_ = with_slack<std::uint32_t>(stream, rows, 1);
  dot_terms_ = with_slack<std::uint32_t>(stream, rows, 1);
  if (size_of(sets.element) <= 2) other_terms_ = with_slack<std::uint32_t>(stream, rows, 1);
  starts_ = stream.upload(host_starts_);
  granule_sets_ = sets_of_granules(stream, starts_.get(), static_cast<int>(count), rows / granule);
  offsets_ = stream.upload(std::vector(&sets.offsets[first], &sets.offsets[first + count] + 1));
  all_ = {.element = is_integer(sets.element) ? Element::uint8 : sets.element,
          .dimension = static_cast<int>(sets.dimension),
          .pieces = pieces,
          .set_count = static_cast<int>(count),
          .row_count = rows,
          .rows = rows_.get(),
          .granule_sets = granule_sets_.get(),
          .starts = starts_.get(),
          .offsets = offsets_.get()};
  if (rows == 0) return;

  const auto* given = sets.rows<std::uint8_t>().data + sets.offsets[first] * sets.row_bytes();
  Buffer<std::uint8_t> uploaded;
  if (!on_device(given)) {
    const Index bytes = (sets.offsets[first + count] - sets.offsets[first]) * sets.row_bytes();
    uploaded = stream.allocate<std::uint8_t>(bytes);
    stream.copy(uploaded.get(), given, bytes);
    given = uploaded.get();
  }
  const TermArrays out{distance_terms_.get(), dot_terms_.get(), other_terms_.get(),
                       static_cast<float>(packed_term_scale(sets, Measure::distance)),
                       static_cast<float>(packed_term_scale(sets, Measure::dot))};
  const auto pack = [&]<class RowTerms>(RowTerms terms) {
    launch(stream, pack_rows<RowTerms>, {divide_up(Index{rows} * team, default_threads)}, all_,
           given, static_cast<int>(sets.row_bytes()), rows_.get(), terms, out);
  };
  is_integer(sets.element) ? pack(ByteTerms{sets.element == Element::int8}) : pack(FloatTerms{});

  const Side all = side(0, count, Terms::distances);
  if (may_have_tree(sets.element, sets.dimension) &&
      all.largest_set >= stream.gpu->tuning.tree_rows) {
    tree_ = make_tree(stream, all);
  }
}

Side GpuSets::side(Index first, Index count, Terms terms) const {
  const int first_row = host_starts_[first];
  Side side = all_;
  side.set_count = static_cast<int>(count);
  side.row_count = host_starts_[first + count] - first_row;
  for (Index set = first; set < first + count; ++set) {
    side.largest_set = std::max(side.largest_set, padded_size(set));
  }
  side.rows = all_.row(first_row);
  side.terms = (terms == Terms::distances ? distance_terms_
                : terms == Terms::dots    ? dot_terms_
                                          : other_terms_)
                   .get() +
               first_row;
  side.first_set = static_cast<int>(first);
  side.granule_sets += first_row / granule;
  side.starts += first;
  side.offsets += first;
  return side;
}

}  // namespace relspace::cuda
