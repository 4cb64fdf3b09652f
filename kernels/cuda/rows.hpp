// Sets as the nearest-feature kernels read them.
//
// Each set is padded, with copies of its last row, to whole granules of 16 rows. So a granule
// belongs to one set, and small sets share a tile. Each row is padded with zeros to whole pieces.
// int8 is packed as uint8 with 128 added, which changes no distance.
//
// Floats that one search reads on the GPU may stay in place instead. A set's last granule then runs
// on into the next set, and the infinite terms of its padding keep those rows out of the results.
#pragma once

#include "base/finite.hpp"
#include "kernels/cuda/box_tree.hpp"

namespace relspace::cuda {

// Up to here, floats are compared by differences throughout.
inline constexpr int small_dimension = 16;
// The relative error that the kernels' contract allows in a result of floats.
inline constexpr double float_tolerance = 1e-4;

// Consecutive sets, for kernels. Sets and rows are counted from the first of them. A tile of rows
// can be read past the end.
struct Side {
  Element element;
  int dimension;
  int pieces;  // In a row.
  int set_count;
  int row_count;     // With padding.
  int smallest_set;  // Likewise.
  int largest_set;
  const Piece* rows;
  // A pair's score, of which the least is sought, is the terms of its two rows plus a multiple of
  // their product. Terms are int for uint8, else float, and then infinite in the padding.
  const void* terms;

  // The values in these arrays count from the first set that was packed.
  int first_set;
  const int* granule_sets;
  const int* starts;
  const Index* offsets;

  // If the rows are in place: where in `rows` each granule starts, and how many rows there are.
  const int* sources;
  int source_count;
  // If the values are unchecked: a flag on the host, for kernels that find one suspect.
  int* suspect;
  // The last so many pieces of each row repeat its first ones.
  int repeated_pieces;

  constexpr int set_of(int row) const { return granule_sets[row / granule] - first_set; }
  constexpr int start(int set) const { return starts[set] - starts[0]; }
  constexpr int size(int set) const { return static_cast<int>(offsets[set + 1] - offsets[set]); }
  constexpr bool is_padding(int row) const { return row - start(set_of(row)) >= size(set_of(row)); }
  // The row's number without padding.
  constexpr Index given_row(int row) const {
    return offsets[set_of(row)] - offsets[0] + row - start(set_of(row));
  }
  constexpr int stored_count() const { return sources != nullptr ? source_count : row_count; }
  constexpr Index stored_row(Index row) const {
    if (sources == nullptr) return row;
    const auto number = static_cast<unsigned>(row);
    return std::min<int>(sources[number / granule] + number % granule, source_count - 1);
  }
  constexpr const Piece* row(Index number) const { return rows + stored_row(number) * pieces; }
  constexpr int row_bytes() const { return pieces * int{sizeof(Piece)}; }
  template <class Score>
  constexpr Score term(Index row) const {
    return static_cast<const Score*>(terms)[row];
  }

  // A value that is NaN, or beyond the limit on values, makes its row's squared norm so.
  constexpr void watch_norm(float norm) const {
    if (suspect != nullptr && !(norm <= largest_value * largest_value)) *suspect = 1;
  }

  // Of packed float32.
  MatrixView<const float> floats(int first, int end) const {
    return {reinterpret_cast<const float*>(row(first)), end - first, dimension,
            row_bytes() / Index{sizeof(float)}};
  }

  // Some whole granules of packed rows, for fill_tables alone: the sets' starts no longer fit their
  // rows.
  Side row_range(int first, int count) const {
    Side part = *this;
    part.row_count = count;
    part.rows = row(first);
    part.terms = static_cast<const std::uint32_t*>(terms) + first;
    part.granule_sets += first / granule;
    return part;
  }
};

// Whether the GPU's tensor cores multiply float16 and bfloat16.
bool multiplies_halves();

// Whether the GPU multiplies such rows, as they are, on its tensor cores.
bool on_tensor_cores(Element element, Index dimension);

// How a product of floats is taken: off the tensor cores, on them, or on them in two parts.
enum class Rounding { float32, tensor_cores, parts };

// Float scores are lower bounds. The squared distance or the negated product of rows a and b is
// at least their score, whatever the rounding, if their terms are these multiples of |a|^2, |b|^2.
double term_scale(Measure measure, Index dimension, Rounding rounding);

// Whether tensor cores give the dot products of such rows within the tolerance.
bool products_suffice(Element element, Index dimension);

// Which terms a side has. Without any, a score of 16-bit floats is just the negated product.
enum class Terms { distances, dots, bit_counts, none };

// The memory that a range of sets takes while it is packed.
Index packing_bytes(const FeatureSets& sets, Index first, Index count);

// Whether a search may take these sets, as its side `b`, in place. It must not be paired.
bool can_stay_in_place(const FeatureSets& sets, Index first, Index count);

// What is known of the one search that some sets are for.
struct SingleUse {
  bool in_place = false;
  Terms terms = Terms::distances;
  int* suspect = nullptr;
  bool worth_a_tree = true;
};

// Sets [first, first + count) in a GPU's memory.
class GpuSets {
 public:
  GpuSets(Stream& stream, const FeatureSets& sets, Index first, Index count,
          const SingleUse& use = {});

  // `first` counts from the first of the packed sets.
  Side side(Index first, Index count, Terms terms) const;
  // Null unless the sets are point clouds, of which one is large, and are worth a tree.
  const BoxTree* tree() const { return tree_.owners.empty() ? nullptr : &tree_.tree; }
  int padded_size(Index set) const { return host_starts_[set + 1] - host_starts_[set]; }

 private:
  Side all_{};
  std::vector<int> host_starts_{0};
  Buffer<std::byte> memory_;
  std::uint32_t* distance_terms_ = nullptr;
  std::uint32_t* dot_terms_ = nullptr;
  std::uint32_t* other_terms_ = nullptr;  // Terms::bit_counts of bytes, or Terms::none of floats.
  OwnedTree tree_;
};

}  // namespace relspace::cuda
