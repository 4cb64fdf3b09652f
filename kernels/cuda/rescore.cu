// From the float search's lower bounds to scores that depend on the two sets alone.
//
// The winner's score is taken from differences. The runner-up's is a lower bound for every other
// row, so if it is larger, the winner stands. Otherwise the whole set is searched again by
// differences. Either way, the result is the first row with the least such score.
//
// A fold needs less. A mean or a sum can use an estimate that is close enough, and a maximum can
// pass over the queries whose scores are surely below another query's.
#include <algorithm>
#include <bit>

#include "kernels/cuda/exact.cuh"
#include "kernels/cuda/places.hpp"

namespace relspace::cuda {
namespace {

// The rows that one warp searches again at a time.
constexpr int segment = 64;
// The queries that it compares with them at once. They share each row that it reads.
constexpr int group_size = 4;
// Blocks on a multiprocessor. With so few, a thread has the registers to start several loads at
// once.
constexpr int resident_blocks = 3;

// What a fold can tell from the winner's bound alone.
struct Estimator {
  Slack slack;
  float tolerance;  // Relative to the squared distance.
  bool rows_wanted;
  const Rank* floors;  // For a maximum; else null.

  __device__ Rank estimate(int query, int row, float bound) const {
    const float error = slack.error(query, row);
    return bound > 2 * tiny && error <= tolerance * bound ? rank_of(bound + error) : no_rank;
  }

  __device__ bool is_pruned(const Side& queries, int query, int column, int row,
                            float bound) const {
    const Rank floor = ~floors[Index{column} * queries.set_count + queries.set_of(query)];
    return bound + 2 * (slack.error(query, row) + tiny) < float_score(floor);
  }
};

// The queries in doubt, listed by target set. A set's list lies where its entries do in the table.
// It is cut into groups.
struct Doubts {
  unsigned* group_count;
  unsigned* lengths;  // Of the lists.
  unsigned* groups;   // The place of each one's first query.
  int* queries;

  __device__ static Index list_start(const Direction& direction, int set) {
    return direction.table.entry(direction.paired ? direction.queries.start(set) : 0, set);
  }

  __device__ void add(const Direction& direction, int query, int column) const {
    const int set = direction.target_set(direction.queries.set_of(query), column);
    const unsigned before = atomicAdd(lengths + set, 1U);
    const auto place = static_cast<unsigned>(list_start(direction, set) + before);
    queries[place] = query;
    if (before % group_size == 0) groups[atomicAdd(group_count, 1U)] = place;
  }
};

// For each column and query set: the largest of its queries' bounds, with the bits inverted.
Buffer<Rank> floors_of(Stream& stream, const Direction& direction) {
  const Side& queries = direction.queries;
  const Index size = Index{direction.columns()} * queries.set_count;
  Buffer<Rank> owned = stream.allocate<Rank>(size);
  Rank* floors = owned.get();
  stream.fill(floors, 0xff, size * sizeof(Rank));
  const Index granules = queries.row_count / granule;
  const Key* keys = direction.table.keys;
  for_each_team(stream, granules * direction.columns(), granule, [=] __device__(Index i, bool) {
    const Rank rank = rank_in(keys[i * granule + lane_number() % granule]);
    const Rank least = combine_lanes(
        float_score(rank) < infinity ? ~rank : no_rank, [](Rank x, Rank y) { return min(x, y); },
        granule);
    if (lane_number() % granule != 0) return;
    const int set = queries.set_of(static_cast<int>(i % granules) * granule);
    atomicMin(floors + i / granules * queries.set_count + set, least);
  });
  return owned;
}

// A lane for each entry. A team has neighbouring queries of one column, and compares one pair of
// rows at a time. Neighbouring teams take `band` columns of those queries, and so share their rows.
template <class T, bool dot>
__global__ void __launch_bounds__(default_threads, resident_blocks)
    check_winners(Direction direction, Estimator estimator, int band_bits, unsigned blocks_in_band,
                  Doubts doubts) {
  const int team = team_for(direction.queries);
  const int member = lane_number() & (team - 1);
  const unsigned thread = blockIdx.x % blocks_in_band * default_threads + threadIdx.x;
  const unsigned own = team == 1 ? thread : thread / long_row_team;
  const int query = static_cast<int>(own >> band_bits) * team + member;
  const int column =
      static_cast<int>((blockIdx.x / blocks_in_band << band_bits) + own % (1U << band_bits));
  const bool in_table = query < direction.queries.row_count && column < direction.columns();
  const Index i = in_table ? Index{column} * direction.queries.row_count + query : 0;
  const Key key = direction.table.keys[i];
  const float runner_up = float_score(direction.table.runners_up[i]);
  const float bound = float_score(rank_in(key));
  const int row = row_in(key);
  // Padding finds no row, and nor does a query against an empty set.
  const bool found = in_table && bound < infinity;
  const bool estimated = found && direction.table.estimated;
  // On a tie, the winner and so the estimate could depend on the order of the search.
  const Rank estimate =
      estimated && runner_up > bound ? estimator.estimate(query, row, bound) : no_rank;
  const bool settled = team == 1 ? bound > tiny : estimate != no_rank && !estimator.rows_wanted;
  const bool pruned = found && estimator.floors != nullptr &&
                      estimator.is_pruned(direction.queries, query, column, row, bound);
  // The score 0 leaves the maximum as it is.
  if (pruned) direction.table.keys[i] = key_of(rank_of_magnified(0), row);
  const bool active = found && !settled && !pruned;
  const Piece* target = direction.targets.row(active ? row : 0);
  const unsigned active_lanes = lanes_with(active);
  Rank rank = 0;
#pragma unroll 1
  for (int turn = 0; active_lanes != 0 && turn < team; ++turn) {
    const int lane = lane_number() - member + turn;
    const bool compared = (active_lanes >> lane & 1) != 0;
    if (!any_lane(compared)) continue;
    const Rank of_turn = rank_of_floats<T, dot>(
        direction.queries.row(compared ? query - member + turn : 0),
        direction.targets.rows + from_lane(target - direction.targets.rows, lane),
        compared ? direction.queries.pieces : 0, team);
    if (turn == member) rank = of_turn;
  }
  if (estimated) direction.table.runners_up[i] = estimate;
  if (!active) return;
  direction.table.keys[i] = key_of(rank, row);
  // A search by differences has chosen well, unless its sums lost terms to underflow.
  if (team == 1 ? runner_up <= tiny && rank > 0 : rank_below(runner_up, dot) <= rank) {
    doubts.add(direction, query, column);
  }
}

// Searches rows [first, end) of a set for the queries listed[0] to listed[last]. Spare places
// repeat the last query, and spare teams the last row.
template <class T, bool dot, int count>
__device__ __forceinline__ void search_segment(const Direction& direction, int set, int first,
                                               int end, const int* listed, int last) {
  const Side& targets = direction.targets;
  const int team = team_for(targets);
  const Piece* queries[count];
  Key best[count];
#pragma unroll
  for (int i = 0; i < count; ++i) {
    queries[i] = direction.queries.row(listed[min(i, last)]);
    best[i] = no_key;
  }
#pragma unroll 1
  for (int done = first; done < end; done += warp_size / team) {
    const int row = min(done + lane_number() / team, end - 1);
    Rank ranks[count];
    ranks_of_floats<T, dot>(ranks, queries, targets.row(row), targets.pieces, team);
#pragma unroll
    for (int i = 0; i < count; ++i) best[i] = min(best[i], key_of(ranks[i], row));
  }
#pragma unroll
  for (int i = 0; i < count; ++i) {
    const Key least = least_of_lanes(best[i]);
    if (lane_number() == 0 && i <= last)
      atomicMin(direction.table.keys + direction.table.entry(listed[i], set), least);
  }
}

// A turn is one segment of a group's target set, so a huge set keeps all warps busy.
template <class T, bool dot>
__global__ void __launch_bounds__(warp_kernel_threads, resident_blocks)
    search_again(Direction direction, Doubts doubts, int segments, Index first_turn, Index turns) {
  const Side& targets = direction.targets;
  const unsigned rows = direction.queries.row_count;
  const unsigned groups = *doubts.group_count;
  const Index warps = Index{gridDim.x} * blockDim.x / warp_size;
  const Index end_turn = min(first_turn + turns, Index{groups} * segments);
  for (Index turn = first_turn + thread_number() / warp_size; turn < end_turn; turn += warps) {
    const unsigned place = doubts.groups[turn % groups];
    const int set = direction.target_set(direction.queries.set_of(static_cast<int>(place % rows)),
                                         static_cast<int>(place / rows));
    const int first = targets.start(set) + static_cast<int>(turn / groups) * segment;
    const int end = min(first + segment, targets.start(set) + targets.size(set));
    if (first >= end) continue;
    const int* listed = doubts.queries + place;
    const auto last =
        static_cast<int>(Doubts::list_start(direction, set) + doubts.lengths[set] - 1 - place);
    last == 0 ? search_segment<T, dot, 1>(direction, set, first, end, listed, last)
              : search_segment<T, dot, group_size>(direction, set, first, end, listed, last);
  }
}

template <class T, bool dot>
void rescore_as(Stream& stream, const Direction& direction, const Estimator& estimator) {
  const Index rows = direction.queries.row_count;
  const Index entries = rows * direction.columns();
  const Index sets = direction.targets.set_count;
  const Index most_groups = entries / group_size;  // Rows come in granules.
  Places places;
  const auto counts_place = places.add<unsigned>(1 + sets);
  const auto groups_place = places.add<unsigned>(most_groups);
  const auto queries_place = places.add<int>(entries);
  const Buffer<std::byte> owner = stream.allocate<std::byte>(places.size);
  unsigned* counts = counts_place.in(owner.get());
  const Doubts doubts{counts, counts + 1, groups_place.in(owner.get()),
                      queries_place.in(owner.get())};
  stream.fill(counts, 0, (1 + sets) * sizeof(unsigned));
  const int band = std::bit_floor(std::clamp<unsigned>(direction.columns(), 1, 8));
  const Index blocks_in_band = divide_up(rows * band, default_threads);
  launch(stream, check_winners<T, dot>, {blocks_in_band * divide_up(direction.columns(), band)},
         direction, estimator, std::countr_zero<unsigned>(band),
         static_cast<unsigned>(blocks_in_band), doubts);

  const auto segments = static_cast<int>(divide_up(direction.targets.largest_set, segment));
  const double seconds = seconds_to_read(stream, direction.targets, group_size * segment);
  // Every entry may be in doubt. A call that may wait reads their number, to save empty launches.
  auto count = static_cast<unsigned>(most_groups);
  if (stream.checkpoint && most_groups * segments > stream.gpu->fit_in_launch(seconds)) {
    stream.copy(&count, doubts.group_count, sizeof count);
    stream.wait();
  }
  stream.in_short_launches(Index{count} * segments, seconds, [&](Index first, Index turns) {
    launch(stream, search_again<T, dot>,
           {resident_blocks * stream.gpu->properties.multiProcessorCount, warp_kernel_threads},
           direction, doubts, segments, first, turns);
  });
}

}  // namespace

void rescore(Stream& stream, const Direction& direction, const Slack& slack,
             const NearestOutput& output) {
  // A root halves the relative error. The hundredth is for the rounding of the fold.
  const double tolerance =
      0.99 * float_tolerance * (direction.measure == Measure::distance ? 2 : 1);
  const bool rows_wanted = output.values.data != nullptr || output.indices.data != nullptr;
  const bool largest_alone = !rows_wanted && output.fold == Fold::max &&
                             direction.measure != Measure::dot && slack.query_terms != nullptr;
  const Buffer<Rank> floors = largest_alone ? floors_of(stream, direction) : nullptr;
  const Estimator estimator{slack, static_cast<float>(tolerance), rows_wanted, floors.get()};
  for_float_type(direction.queries.element, [&]<class T>(Type<T>) {
    if (direction.measure != Measure::dot)
      return rescore_as<T, false>(stream, direction, estimator);
    if (team_for(direction.queries) > 1) rescore_as<T, true>(stream, direction, estimator);
  });
}

}  // namespace relspace::cuda
