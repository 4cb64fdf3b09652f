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

__device__ __forceinline__ double squared_norm(Element element, const Piece& piece) {
  if (element == Element::uint8) {
    unsigned sum = 0;
#pragma unroll
    for (const unsigned word : piece.words) sum = __dp4a(word, word, sum);
    return sum;
  }
  return with_float_type(element, [&](auto type) {
    double sum = 0;
#pragma unroll
    for (int k = 0; k < values_in_piece<decltype(type)>; ++k) {
      const double value = number_in<decltype(type)>(piece, k);
      sum += value * value;
    }
    return sum;
  });
}

// A row's term is `scale` times its squared norm, or infinity in the padding of floats.
struct Terms {
  void* terms;
  double scale;

  __device__ void write(const Side& side, int row, double norm) const {
    if (side.element == Element::uint8) {
      static_cast<int*>(terms)[row] = static_cast<int>(scale * norm);
    } else {
      static_cast<float*>(terms)[row] =
          side.is_padding(row) ? infinity : static_cast<float>(scale * norm);
    }
  }
};

// `given` holds the side's rows, of `row_bytes` each, without any padding.
__global__ void pack_rows(Side side, const std::uint8_t* given, int row_bytes, Piece* rows,
                          Terms for_distances, Terms for_dots) {
  if (thread_number() / team >= side.row_count) return;  // Whole warps, as rows come in granules.
  const int row = static_cast<int>(thread_number() / team);
  const int set = side.set_of(row);
  given += side.given_row(min(row, side.start(set) + side.size(set) - 1)) * row_bytes;
  double norm = 0;
  for (int i = lane_number() % team; i < side.pieces; i += team) {
    const int first_byte = i * int{sizeof(Piece)};
    const Piece piece = piece_at(given + first_byte, row_bytes - first_byte);
    rows[Index{row} * side.pieces + i] = piece;
    norm += squared_norm(side.element, piece);
  }
  norm = sum_lanes(norm, team);
  if (lane_number() % team != 0) return;
  for_distances.write(side, row, norm);
  for_dots.write(side, row, norm);
}

// For each granule, the last set that starts there or before.
Buffer<int> sets_of_granules(Stream& stream, const int* starts, int set_count, int granules) {
  Buffer<int> owned = stream.allocate<int>(granules);
  int* sets = owned.get();
  for_each(stream, granules, [=] __device__(Index i) {
    int low = 0;
    for (int high = set_count; high - low > 1;) {
      const int middle = low + (high - low) / 2;
      (starts[middle] <= i * granule ? low : high) = middle;
    }
    sets[i] = low;
  });
  return owned;
}

// Off the tensor cores, distances come from differences or from copies with terms of their own.
double packed_term_scale(const FeatureSets& sets, Measure measure) {
  if (sets.element == Element::uint8) return measure == Measure::dot ? 0 : 1;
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
  check(cudaFuncGetAttributes(&compiled, reinterpret_cast<const void*>(pack_rows)),
        "loading the kernels");
  return compiled.ptxVersion >= 80;
}

bool on_tensor_cores(Element element, Index dimension) {
  return element == Element::uint8 ||
         (size_of(element) == 2 && dimension > small_dimension && multiplies_halves());
}

// With u = 2^-24, a product of D terms is off by at most D u |a| |b|, or by twice that on tensor
// cores, which truncate, and 2 |a| |b| <= |a|^2 + |b|^2. The 128 covers centring, adding the terms,
// and the rounding of the differences that the score is compared with. Parts miss 2^-16 of each
// factor and leave out a product as small, which makes 3 * 256 u and a little.
double term_scale(Measure measure, Index dimension, Rounding rounding) {
  const double each = rounding == Rounding::float32 ? 1.01 : 2.5;
  const double rest = rounding == Rounding::parts ? 128 + 800 : 128;
  const double bound = (each * static_cast<double>(dimension) + rest) * 0x1p-24;
  return measure == Measure::dot ? -bound / 2 : 1 - bound;
}

Index packing_bytes(const FeatureSets& sets, Index first, Index count) {
  const Index rows = sets.offsets[first + count] - sets.offsets[first];
  const Index padded = rows + count * (granule - 1) + tile;
  return rows * sets.row_bytes() + padded * (pieces_in_row(sets) + 1) * Index{sizeof(Piece)};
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
  starts_ = stream.upload(host_starts_);
  granule_sets_ = sets_of_granules(stream, starts_.get(), static_cast<int>(count), rows / granule);
  offsets_ = stream.upload(std::vector(&sets.offsets[first], &sets.offsets[first + count] + 1));
  all_ = {.element = sets.element,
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
  launch(stream, pack_rows, {divide_up(Index{rows} * team, default_threads)}, all_, given,
         static_cast<int>(sets.row_bytes()), rows_.get(),
         Terms{distance_terms_.get(), packed_term_scale(sets, Measure::distance)},
         Terms{dot_terms_.get(), packed_term_scale(sets, Measure::dot)});
}

Side GpuSets::side(Index first, Index count, Measure measure) const {
  const int first_row = host_starts_[first];
  Side side = all_;
  side.set_count = static_cast<int>(count);
  side.row_count = host_starts_[first + count] - first_row;
  for (Index set = first; set < first + count; ++set) {
    side.largest_set = std::max(side.largest_set, padded_size(set));
  }
  side.rows = all_.row(first_row);
  side.terms = (measure == Measure::dot ? dot_terms_ : distance_terms_).get() + first_row;
  side.first_set = static_cast<int>(first);
  side.granule_sets += first_row / granule;
  side.starts += first;
  side.offsets += first;
  return side;
}

}  // namespace relspace::cuda
