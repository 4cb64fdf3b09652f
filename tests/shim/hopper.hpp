// The instructions of compute capability 9.0. Each happens as late as it may: a copy spoils its
// destination at once and fills it when its barrier is waited for, and a product reads shared
// memory when its batch is waited for.
#pragma once

#include "kernels/cuda/rows.hpp"

namespace relspace::shim {

struct RowMap {
  const cuda::Piece* rows;
  int row_count;
  int pieces;
  int height;
};

RowMap map_rows(const cuda::Side& side, int height);

struct Barrier {
  int warps;
  int missing_warps;
  int missing_bytes;
  int phase;

  void initialize(int count) { *this = {count, count, 0, 0}; }
  void arrive() { arrive_and_announce(0); }
  void arrive_and_announce(int bytes);
  void wait(int parity);
};

void start_slab(cuda::Piece* to, const RowMap& map, int first_row, int slab, Barrier& barrier);

int value_of_lane(int value, int lane);

void before_products();
template <class Operand>
void start_product(cuda::GroupSums<cuda::SumOf<Operand>>& sums, int rows, int columns, bool add);
void batch_products();
void finish_products(int unfinished_batches);

}  // namespace relspace::shim
