// One batch of the nearest-feature kernel, in three steps:
//
//   search   scores every pair of rows, a tile at a time, and keeps each row's least in a table;
//   rescore  (floats) replaces that score by the value from differences, searching again in doubt;
//   report   turns the table into values, indices and folds.
//
// For point clouds and for several neighbors, search_trees or find_neighbors takes the first two.
#pragma once

#include <optional>

#include "kernels/cuda/rows.hpp"

namespace relspace::cuda {

// The lanes that compare a pair of long rows together.
inline constexpr int long_row_team = 4;

// Scores are kept as unsigned numbers of the same order, for atomicMin. An entry of all ones is
// empty.
using Rank = unsigned;
// A rank above the number of a padded row, so that the least key is the first of the best rows.
using Key = unsigned long long;

// One direction's results: entry (target set) * stride + (padded query row). It has either ranks or
// keys, or neither if the direction is not wanted.
struct Table {
  Rank* ranks;
  Key* keys;
  Rank* runners_up;  // For floats: the least rank of the target's other rows.
  int stride;        // 0 if paired.
  Index size;
  // Whether rescore replaces the runners-up by scores that are good enough for a mean or a sum.
  bool estimated;

  constexpr bool wanted() const { return ranks != nullptr || keys != nullptr; }
  constexpr Index entry(int query, int target_set) const {
    return Index{target_set} * stride + query;
  }
  constexpr Rank rank(Index entry) const {
    return keys != nullptr ? static_cast<Rank>(keys[entry] >> 32) : ranks[entry];
  }
};

// Ranks alone, keys, or keys and runners-up.
enum class Kept { ranks, keys, runners_up };

struct OwnedTable {
  Table table{};
  std::vector<Buffer<void>> owners;

  OwnedTable() = default;
  OwnedTable(Stream& stream, Kept kept, Index entries, int stride);  // Not initialised.
};

// Makes every entry empty.
void clear(Stream& stream, const Table& table);

// The forward table is always wanted.
struct Search {
  Side a;
  Side b;
  Table forward;
  Table backward;
  Measure measure;
  bool paired;
};

struct Direction {
  Side queries;
  Side targets;
  Table table;
  Measure measure;
  bool paired;
  int neighbors;  // Each entry of the table has this many keys.

  constexpr Key* places(int query, int set) const {
    return table.keys + table.entry(query, set) * neighbors;
  }
  constexpr int columns() const { return paired ? 1 : targets.set_count; }
  constexpr int target_set(int query_set, int column) const { return paired ? query_set : column; }
};

// Pairs of padded rows: [a_first, a_end) by [b_first, b_end).
struct Region {
  int a_first;
  int a_end;
  int b_first;
  int b_end;
};

// What a table must keep if only the scores are wanted, and not the rows.
Kept kept_for_scores(const Search& search);

// The rows whose products a search took: its own, or copies. Their terms tell how loose its lower
// bounds are.
struct Multiplied {
  Search search;
  Rounding rounding;
  std::vector<Buffer<void>> owners;
};

// Unpaired, there is one region, of all the pairs. The tables need not have been cleared. Returns
// nothing if the search kept no terms.
std::optional<Multiplied> fill_tables(Stream& stream, const Search& search,
                                      const std::vector<Region>& regions);

// These do the work of fill_tables, on cleared tables. On Hopper, the forward one is left to it.
void search_on_tensor_cores(Stream& stream, const Search& search,
                            const std::vector<Region>& regions);
bool suits_hopper(const Stream& stream, const Search& search);
void search_on_hopper(Stream& stream, const Search& search);
void search_directly(Stream& stream, const Search& search, const std::vector<Region>& regions);
void search_short_side(Stream& stream, const Search& search);   // Unpaired, in float32.
void search_with_cublas(Stream& stream, const Search& search);  // Unpaired, in float32.

// Cuts regions into strips one tile high, a block's work each, and calls launch(strips, count) for
// as many at a time as make a short launch.
void launch_strips(Stream& stream, const std::vector<Region>& regions, double tile_seconds,
                   const std::function<void(const Region*, Index)>& launch);

// Estimates of one multiprocessor's time.
double seconds_to_multiply(const Stream& stream, const Search& search, Index pairs);
double seconds_for_differences(const Gpu& gpu, Element element, Index dimension);  // Of one pair.
double seconds_to_read(const Stream& stream, const Side& side, Index rows);

// The squared distance that a pair's product gives lies `error` above its lower bound, and the
// true one is within `error` of that. Without terms, nothing is known.
struct Slack {
  const float* query_terms = nullptr;
  const float* target_terms = nullptr;
  float error_per_term = 0;

  static Slack of(const std::optional<Multiplied>& rows, bool backward);
  constexpr float error(int query, int target) const {
    return error_per_term * (query_terms[query] + target_terms[target]);
  }
};

void rescore(Stream& stream, const Direction& direction, const Slack& slack,
             const NearestOutput& output);

// These write final keys.
void search_trees(Stream& stream, const Direction& direction, const BoxTree& tree);
void find_neighbors(Stream& stream, const Direction& direction, const std::vector<Region>& regions);
// find_neighbors takes as many queries at a time as need this many entries, or else one tile.
inline constexpr Index most_bounds = 16 << 20;

// The views are those of the batch's sets, on the host or the device.
void report(Stream& stream, const Direction& direction, const NearestOutput& output);

}  // namespace relspace::cuda
