#include "host/methods/boosted/space_table.hpp"

#include <algorithm>

#include "host/methods/kept_nearest.hpp"

namespace relspace {
namespace {

// Spaces for each call of the kernel. Pairs within a strip are computed twice.
constexpr Index strip = 16;

}  // namespace

PackedChannels pack(const ByChannel& sets, const Job& job) {
  PackedChannels packed;
  for (const FeatureSets& channel : sets) packed.push_back(job.backend().nearest->pack(channel));
  return packed;
}

std::vector<Index> anchor_counts(const ByChannel& anchors, Index space) {
  std::vector<Index> counts;
  for (const FeatureSets& channel : anchors) counts.push_back(channel.row_count(space));
  return counts;
}

NearestOutput SpaceTable::Channel::output(Index first_space, Index spaces,
                                          const SetRange& targets) {
  const Index first = offsets[first_space];
  return {distances.row_range(targets.first, targets.count)
              .column_range(first, offsets[first_space + spaces] - first)
              .transposed()};
}

SpaceTable::SpaceTable(const PackedChannels& anchors, const PackedChannels& targets,
                       const Job& job) {
  for (size_t c = 0; c < anchors.size(); ++c) {
    const SetRange a{anchors[c].get()};
    const SetRange b{targets[c].get()};
    Channel& channel = channels_.emplace_back(anchors[c]->source, b.count, job);
    if (channel.distances.empty()) continue;
    job.backend().nearest->nearest({.a = a, .b = b, .forward = channel.output(0, a.count, b)});
  }
}

SpaceTable::SpaceTable(const ByChannel& anchors, const PackedChannels& targets, Index first,
                       const Job& job, Stage& stage) {
  const NearestKernels& kernels = *job.backend().nearest;
  const Index spaces = anchors[0].size();
  const Index target_count = targets[0]->source.size();
  for (const FeatureSets& channel : anchors) channels_.emplace_back(channel, target_count, job);

  const auto fill_strip = [&](Index c, Index start, Index count) {
    Channel& channel = channels_[c];
    const PackedSets* all = targets[c].get();
    const auto one_way = [&](const SetRange& a, const SetRange& b) {
      if (a.row_count() == 0 || b.count == 0) return;
      kept_nearest({.a = a, .b = b, .forward = channel.output(start, count, b)}, job);
    };
    if (anchors[c].row_count() < SetRange{all, first, spaces}.row_count()) {
      return one_way({kernels.pack(anchors[c].slice(start, count)).get()}, {all});
    }
    const SetRange own{all, first + start, count};
    const SetRange later{all, own.first + count, spaces - start - count};
    one_way(own, {all, 0, first});
    one_way(own, own);
    one_way(own, {all, first + spaces});
    if (later.count == 0 || channel.distances.empty()) return;
    kept_nearest({.a = own,
                  .b = later,
                  .forward = channel.output(start, count, later),
                  .backward = channel.output(start + count, later.count, own)},
                 job);
  };
  for (Index start = 0; start < spaces; start += strip) {
    const Index count = std::min(strip, spaces - start);
    for (Index c = 0; c < std::ssize(anchors); ++c) fill_strip(c, start, count);
    stage.advance(count);
  }
}

void SpaceTable::read(Index space, Index target, float* coordinates) const {
  for (const Channel& channel : channels_) {
    const float* row = channel.distances.row(target).data();
    coordinates =
        std::copy(row + channel.offsets[space], row + channel.offsets[space + 1], coordinates);
  }
}

void SpaceTable::prefetch(Index space, Index target) const {
  constexpr Index floats_a_line = 16;
  for (const Channel& channel : channels_) {
    const float* row = channel.distances.row(target).data();
    for (Index k = channel.offsets[space]; k < channel.offsets[space + 1]; k += floats_a_line) {
      __builtin_prefetch(row + k);
    }
  }
}

}  // namespace relspace
