#include "host/methods/boosted/space_table.hpp"

#include <algorithm>

#include "host/distances/set_list.hpp"
#include "host/methods/boosted/kept_nearest.hpp"
#include "kernels/for_each_batch.hpp"

namespace relspace {
namespace {

// Spaces for each call of the kernel, and for each piece in the work folder. Pairs within a strip
// are computed twice.
constexpr Index strip = 16;

}  // namespace

PackedChannels pack(std::span<const FeatureSets> channels, const Backend& backend) {
  PackedChannels packed;
  for (const FeatureSets& channel : channels) packed.push_back(backend.nearest->pack(channel));
  return packed;
}

Index anchor_count(std::span<const FeatureSets> anchors, Index space) {
  Index count = 0;
  for (const FeatureSets& channel : anchors) count += channel.row_count(space);
  return count;
}

Index packed_bytes(std::span<const FeatureSets> channels, Index set) {
  return anchor_count(channels, set) * packed_row_bytes(channels[0], channels[0].element);
}

Index device_budget(const Job& job) {
  return std::min(job.memory(), job.backend().memory->capacity());
}

SpaceTable::SpaceTable(const PackedChannels& anchors, const PackedChannels& targets,
                       const Job& job) {
  const Timed timed(job, "distances", On::backend);
  std::vector<FeatureSets> sources;
  for (const auto& channel : anchors) sources.push_back(channel->source);
  allocate(sources, targets[0]->source.size(), job.backend());
  for (Index c = 0; c < starts_.rows; ++c) {
    const SetRange a{anchors[c].get()};
    const SetRange b{targets[c].get()};
    if (a.row_count() == 0 || b.count == 0) continue;
    job.backend().nearest->nearest({.a = a, .b = b, .forward = output(c, 0, a.count, b)});
  }
}

SpaceTable::SpaceTable(std::span<const FeatureSets> anchors, const PackedChannels& targets,
                       Index first, const Job& job, Stage& stage) {
  const Timed timed(job, "distances", On::backend);
  allocate(anchors, targets[0]->source.size(), job.backend());
  const Index spaces = anchors[0].size();
  PackedChannels thinned(anchors.size());
  for (Index c = 0; c < starts_.rows; ++c) {
    if (anchors[c].row_count() == SetRange{targets[c].get(), first, spaces}.row_count()) continue;
    thinned[c] = job.backend().nearest->pack(anchors[c]);
  }
  for (Index start = 0; start < spaces; start += strip) {
    const Index count = std::min(strip, spaces - start);
    for (Index c = 0; c < starts_.rows; ++c) {
      const SetRange exemplars{targets[c].get(), first, spaces};
      const SetRange own = thinned[c] ? SetRange{thinned[c].get(), start, count}
                                      : SetRange{exemplars.packed, first + start, count};
      fill_strip(c, own, exemplars, start, job);
    }
    stage.advance(count);
  }
}

SpaceTable::SpaceTable(std::span<const FeatureSets> anchors, std::span<const FeatureSets> sets,
                       std::span<const Index> listed, Index bytes, const Job& job, Stage& stage) {
  const Timed timed(job, "distances", On::backend);
  allocate(anchors, std::ssize(listed), job.backend());
  const PackedChannels packed = pack(anchors, job.backend());
  const Index spaces = anchors[0].size();
  const auto bytes_of = [&](Index i) { return packed_bytes(sets, listed[i]); };
  in_batches(std::ssize(listed), bytes, bytes_of, [&](Index first, Index count) {
    const auto some = listed.subspan(first, count);
    for (Index c = 0; c < starts_.rows; ++c) {
      const auto targets = job.backend().nearest->pack(sets[c].select(some));
      for (Index start = 0; start < spaces; start += strip) {
        const SetRange own{packed[c].get(), start, std::min(strip, spaces - start)};
        const SetRange rows{nullptr, first, count};
        if (own.row_count() == 0) continue;
        kept_nearest({.a = own, .b = {targets.get()}, .forward = output(c, start, own.count, rows)},
                     job);
        stage.advance(0);
      }
    }
  });
  stage.advance(spaces);
}

void SpaceTable::allocate(std::span<const FeatureSets> anchors, Index target_count,
                          const Backend& backend) {
  starts_ = {std::ssize(anchors), anchors[0].size() + 1};
  Index columns = 0;
  for (Index c = 0; c < starts_.rows; ++c) {
    for (Index s = 0; s < starts_.columns; ++s) starts_(c, s) = columns + anchors[c].offsets[s];
    columns += anchors[c].row_count();
  }
  distances_ = DeviceMatrix<float>(backend, target_count, columns);
}

NearestOutput SpaceTable::output(Index channel, Index first_space, Index spaces,
                                 const SetRange& targets) const {
  const Index first = starts_(channel, first_space);
  return {distances_.row_range(targets.first, targets.count)
              .column_range(first, starts_(channel, first_space + spaces) - first)
              .transposed()};
}

// `anchors` are those of the spaces from `start` on. `exemplars` are the targets that have spaces.
void SpaceTable::fill_strip(Index channel, const SetRange& anchors, const SetRange& exemplars,
                            Index start, const Job& job) const {
  const PackedSets* targets = exemplars.packed;
  const auto one_way = [&](const SetRange& b) {
    if (anchors.row_count() == 0 || b.count == 0) return;
    kept_nearest({.a = anchors, .b = b, .forward = output(channel, start, anchors.count, b)}, job);
  };
  if (anchors.packed != targets) return one_way({targets});
  one_way({targets, 0, exemplars.first});
  one_way(anchors);
  one_way({targets, exemplars.first + exemplars.count});
  const Index end = start + anchors.count;
  const SetRange later{targets, exemplars.first + end, exemplars.count - end};
  if (later.count == 0 || exemplars.row_count() == 0) return;
  kept_nearest({.a = anchors,
                .b = later,
                .forward = output(channel, start, anchors.count, later),
                .backward = output(channel, end, later.count, anchors)},
               job);
}

DeviceCoordinates SpaceTable::select(std::span<const Index> spaces,
                                     std::span<const Index> targets) const {
  Matrix<Segment> segments(std::ssize(spaces), starts_.rows);
  for (Index s = 0; s < segments.rows; ++s) {
    for (Index c = 0; c < segments.columns; ++c) {
      segments(s, c) = {starts_(c, spaces[s]), starts_(c, spaces[s] + 1) - starts_(c, spaces[s])};
    }
  }
  const Backend& backend = *distances_.backend;
  return {distances_, upload(backend, std::vector(targets.begin(), targets.end())),
          upload(backend, std::move(segments))};
}

}  // namespace relspace
