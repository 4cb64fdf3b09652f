// Searches rows against rows on one thread, through tables of keys that stay in the cache.
#pragma once

#include "kernels/cpu/layout.hpp"
#include "kernels/cpu/results.hpp"
#include "kernels/cpu/selection.hpp"

namespace relspace::cpu {

// A ranking for each of some query rows in each of some target sets.
struct Rankings {
  Ranking all;  // (targets, queries)
  Span queries;
  Span targets;

  bool wanted() const { return all.scores != nullptr; }
  Ranking of(Index target, Index query) const {
    return all.from((target - targets.first) * queries.count + query - queries.first);
  }
};

struct Cell {
  Run a;
  Run b;
  Rankings forward;
  Rankings backward;
};

class CellSearch {
 public:
  CellSearch(const NearestTask& task, const Sweeper& sweeper);

  // Builds the lanes for such cells on all threads. Left to search(), one would, and the rest wait.
  void prepare(const Cell& typical) const;
  void search(const Cell& cell) const;

 private:
  struct Scratch;
  struct Block;

  // None if every pair is best compared.
  std::optional<Form> choose_form(const Cell& cell) const;
  Rows query_rows(Span rows, Scratch& scratch) const;
  void search_chunk(const Cell& cell, const Rows& queries, Span chunk, Scratch& scratch) const;
  void count_savings(Form form, Index pairs, Index doubts) const;
  Index select_both_ways(const Cell& cell, const Block& block, Scratch& scratch) const;

  const NearestTask& task_;
  const CpuSets& a_;
  const CpuSets& b_;
  const Sweeper& sweeper_;
  bool dot_;
  bool compared_;  // Whether scores are those of compare.hpp.
  std::uint64_t serial_;
};

}  // namespace relspace::cpu
