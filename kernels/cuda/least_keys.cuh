// The least keys that a warp has seen, in order, two to a lane. Every lane must make each call.
#pragma once

#include "kernels/cuda/ranks.cuh"

namespace relspace::cuda {

class LeastKeys {
 public:
  static_assert(max_neighbors <= 2 * warp_size);

  __device__ explicit LeastKeys(int count) : count_(count) {}

  // Only a lesser key gets a place.
  __device__ Key last() const { return last_; }
  __device__ Key operator[](int place) const {
    return from_lane(place % 2 == 0 ? even_ : odd_, place / 2);
  }

  // Each lane offers a key, or no_key.
  __device__ void offer(Key own) {
    for (unsigned lanes = lanes_with(own < last_); lanes != 0; lanes = lanes_with(own < last_)) {
      const Key key = from_lane(own, first_lane_in(lanes));
      const Key before = from_lane(odd_, max(lane_number() - 1, 0));
      // Each place keeps its key, or takes the new one or that of the place before.
      odd_ = min(odd_, max(even_, key));
      even_ = min(even_, lane_number() == 0 ? key : max(before, key));
      last_ = (*this)[count_ - 1];
      if (own == key) own = no_key;
    }
  }

  __device__ void write(Key* places) const {
    if (2 * lane_number() < count_) places[2 * lane_number()] = even_;
    if (2 * lane_number() + 1 < count_) places[2 * lane_number() + 1] = odd_;
  }

 private:
  int count_;
  Key even_ = no_key;
  Key odd_ = no_key;
  Key last_ = no_key;
};

}  // namespace relspace::cuda
