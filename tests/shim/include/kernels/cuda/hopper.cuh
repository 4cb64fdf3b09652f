// Stands in for kernels/cuda/hopper.cuh, which describes the calls.
#pragma once

#include "kernels/cuda/device.cuh"
#include "tests/shim/hopper.hpp"

namespace relspace::cuda {

using shim::Barrier;
using shim::batch_products;
using shim::before_products;
using shim::map_rows;
using shim::RowMap;
using shim::start_product;
using shim::start_slab;
using shim::value_of_lane;

template <int count>
void give_registers() {}
template <int count>
void take_registers() {}

template <int unfinished, class Sum>
void wait_for_products(GroupSums<Sum>& /*sums*/) {
  shim::finish_products(unfinished);
}

}  // namespace relspace::cuda
