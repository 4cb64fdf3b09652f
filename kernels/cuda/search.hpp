// One batch of the nearest-feature kernel, in three steps:
//
//   search   scores every pair of rows, a tile at a time, and keeps each row's least in a table;
//   rescore   (floats) replaces that score by the value from differences, searching again in doubt;
//   report   turns the table into values, indices and folds.
#pragma once

#include "kernels/cuda/rows.hpp"

namespace relspace::cuda {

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

  constexpr bool wanted() const { return ranks != nullptr || keys != nullptr; }
  constexpr Index entry(int query, int target_set) const {
    return Index{target_set} * stride + query;
  }
};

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

// Regions one tile high, a block's work each.
struct Strips {
  Buffer<Region> regions;
  Index count = 0;
};

Strips cut_into_strips(Stream& stream, const std::vector<Region>& regions);

void search_on_tensor_cores(Stream& stream, const Search& search, const Strips& strips);
bool suits_hopper(const Stream& stream, const Search& search);
void search_on_hopper(Stream& stream, const Search& search);
void search_directly(Stream& stream, const Search& search, const Strips& strips);
void search_with_cublas(Stream& stream, const Search& search);  // Unpaired, in float32.

void rescore(Stream& stream, const Direction& direction);

// The views are those of the batch's sets, on the host or the device.
void report(Stream& stream, const Direction& direction, const NearestOutput& output);

}  // namespace relspace::cuda
