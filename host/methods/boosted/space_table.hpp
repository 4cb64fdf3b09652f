// Relative spaces (Ouyang et al. 2008, section 2). An exemplar's descriptors are the anchors of its
// space, and a target set lies at
//   r_k = the distance from anchor k to the nearest descriptor of the target in the same channel.
#pragma once

#include "host/methods/boosted/matching.hpp"
#include "host/runtime/job.hpp"
#include "kernels/device_matrix.hpp"

namespace relspace {

using PackedChannels = std::vector<std::unique_ptr<PackedSets>>;

PackedChannels pack(const ByChannel& sets, const Job& job);

// How many anchors a space has in each channel. Its coordinates come in that order.
std::vector<Index> anchor_counts(const ByChannel& anchors, Index space);

// Where every target lies in every space.
class SpaceTable {
 public:
  // A space for each set of `anchors`.
  SpaceTable(const PackedChannels& anchors, const PackedChannels& targets, const Job& job);
  // The anchors are targets `first` and on, perhaps thinned. Where they are not thinned, one pass
  // over two of them gives the place of each in the other's space. Advances `stage` for each space.
  SpaceTable(const ByChannel& anchors, const PackedChannels& targets, Index first, const Job& job,
             Stage& stage);

  // Coordinates of a channel that the target lacks are infinite.
  void read(Index space, Index target, float* coordinates) const;
  // Brings them into the cache: a space's rows lie too far apart for the CPU to foresee.
  void prefetch(Index space, Index target) const;

 private:
  struct Channel {
    Array<Index> offsets;           // Of each space's anchors.
    DeviceMatrix<float> distances;  // (targets, anchors), on the host. The kernel writes every one.

    Channel(const FeatureSets& anchors, Index target_count, const Job& job)
        : offsets(anchors.offsets), distances(job.cpu(), target_count, anchors.row_count()) {}
    NearestOutput output(Index first_space, Index spaces, const SetRange& targets);
  };

  std::vector<Channel> channels_;
};

}  // namespace relspace
