#include "host/data/similar.hpp"

#include <cmath>
#include <map>

#include "base/vectorized.hpp"
#include "host/data/shortlist.hpp"
#include "kernels/for_each_batch.hpp"

namespace relspace {
namespace {

constexpr Index shortlist_size = 16;
constexpr Index least_probes = 12;  // Fewer may be shifted alike by chance.
// In shares of the image's sides. The first allows for a grid's step and a turn of a few degrees.
constexpr float shift_tolerance = 0.07F;
constexpr float largest_shift = 0.2F;
// Where over half of a shortlist is near, it is a long burst or just one model of a part, so it
// must stand out further.
constexpr float long_burst_share = 0.85F;
constexpr Index block = 256;  // Images whose probes and matches are held at once.

// The rank of the upper quartile. So many twins can be on a shortlist, and still stand out.
constexpr Index usual_rank(Index count) { return count * 3 / 4; }

// The value that sorting would put at `rank`. For so few, counting is faster: it has no branches.
RELSPACE_VECTORIZED float ranked(std::span<const float> values, Index rank) {
  std::array<float, Sketcher::most_probes> padded{};
  padded.fill(INFINITY);
  std::ranges::copy(values, padded.begin());
  std::array<int, padded.size()> below{};
  for (const float other : values) {
#pragma omp simd
    for (size_t i = 0; i < padded.size(); ++i) below[i] += other < padded[i] ? 1 : 0;
  }
  float result = -INFINITY;
#pragma omp simd reduction(max : result)
  for (size_t i = 0; i < padded.size(); ++i)
    result = std::max(result, below[i] <= static_cast<int>(rank) ? padded[i] : -INFINITY);
  return result;
}
static_assert(shortlist_size <= Sketcher::most_probes);

struct Query {
  Index set = 0;
  std::vector<Index> candidates;
  Index largest_group = 0;
  std::vector<float> ratios;  // For each candidate.
};

// A query's probes, and where each is found in each candidate.
struct Matches {
  Sketch probes;
  Matrix<float> distances;  // (candidates, sides * probes)
  Matrix<Place> shifts;
};

struct Visit {
  Index query = 0;
  Index candidate = 0;  // Its position on the query's list.
};
using Target = std::pair<Index, std::vector<Visit>>;

FeatureSets sets_of(std::vector<std::byte> rows, std::vector<Index> offsets,
                    const FeatureSets& like) {
  return {like.element, like.dimension, std::move(rows), std::move(offsets)};
}

// Each target meets the probes of all its visitors at once.
void match(std::span<const Target> targets, std::span<Matches> matches, const Sketcher& sketcher,
           const FeatureSets& pool, const Backend& backend) {
  std::vector<Sketch> wholes;
  std::vector<std::byte> probe_rows;
  std::vector<std::byte> target_rows;
  std::vector<Index> probe_offsets{0};
  std::vector<Index> target_offsets{0};
  const auto append = [](std::vector<std::byte>& rows, const Sketch& sketch) {
    rows.insert(rows.end(), sketch.descriptors.begin(), sketch.descriptors.end());
  };
  for (const auto& [set, visits] : targets) {
    target_offsets.push_back(target_offsets.back() +
                             wholes.emplace_back(sketcher.whole(set)).size());
    probe_offsets.push_back(probe_offsets.back());
    for (const Visit& visit : visits) probe_offsets.back() += matches[visit.query].probes.size();
  }
  target_rows.reserve(target_offsets.back() * pool.row_bytes());
  probe_rows.reserve(probe_offsets.back() * pool.row_bytes());
  for (size_t t = 0; t < targets.size(); ++t) {
    append(target_rows, wholes[t]);
    for (const Visit& visit : targets[t].second) append(probe_rows, matches[visit.query].probes);
  }
  Matrix<float> distances(probe_offsets.back(), 1);
  Matrix<std::int32_t> nearest(probe_offsets.back(), 1);
  const auto a =
      backend.nearest->pack_once(sets_of(std::move(probe_rows), std::move(probe_offsets), pool));
  const auto b =
      backend.nearest->pack_once(sets_of(std::move(target_rows), std::move(target_offsets), pool));
  backend.nearest->nearest({.a = {a.get()},
                            .b = {b.get()},
                            .paired = true,
                            .forward = {.values = distances, .indices = nearest}});

  for (Index t = 0, row = 0; t < std::ssize(targets); ++t) {
    for (const auto [query, candidate] : targets[t].second) {
      Matches& own = matches[query];
      for (Index p = 0; p < own.probes.size(); ++p, ++row) {
        const Place from = own.probes.places[p];
        const Place to = wholes[t].places[nearest(row, 0)];
        own.distances(candidate, p) = distances(row, 0);
        own.shifts(candidate, p) = {to.x - from.x, to.y - from.y};
      }
    }
  }
}

float cost_of(std::span<const float> distances, std::span<const Place> shifts,
              std::span<const float> usual) {
  const auto median = [&](float Place::* along) {
    std::array<float, Sketcher::most_probes> values{};
    std::ranges::transform(shifts, values.begin(), along);
    const float middle = ranked(std::span(values).first(shifts.size()), std::ssize(shifts) / 2);
    return std::clamp(middle, -largest_shift, largest_shift);
  };
  const Place common{median(&Place::x), median(&Place::y)};
  float cost = 0;
  for (size_t p = 0; p < usual.size(); ++p) {
    const float x = shifts[p].x - common.x;
    const float y = shifts[p].y - common.y;
    const bool agrees = x * x + y * y < shift_tolerance * shift_tolerance;
    cost += agrees ? std::min(distances[p], usual[p]) : usual[p];
  }
  return cost;
}

std::vector<float> ratios_of(const Matches& matches, Index sides) {
  const auto& [probes, distances, shifts] = matches;
  const Index count = probes.size() / sides;
  const Index rank = usual_rank(distances.rows);
  std::vector<float> usual(count);
  std::vector<float> scratch(distances.rows);
  for (Index p = 0; p < count; ++p) {
    for (Index c = 0; c < distances.rows; ++c) {
      scratch[c] = std::min(distances(c, p), distances(c, (sides - 1) * count + p));
    }
    usual[p] = ranked(scratch, rank);
  }
  std::vector<float> costs(distances.rows, INFINITY);
  for (Index c = 0; c < distances.rows; ++c) {
    for (Index first = 0; first < probes.size(); first += count) {
      costs[c] = std::min(costs[c], cost_of(distances.row(c).subspan(first, count),
                                            shifts.row(c).subspan(first, count), usual));
    }
  }
  const float scale =
      std::max(ranked(costs, distances.rows / 2), long_burst_share * ranked(costs, rank));
  for (float& cost : costs) cost = std::isnormal(scale) ? cost / scale : 1;
  return costs;
}

void measure(std::span<Query> queries, const Sketcher& sketcher, const FeatureSets& pool,
             const Job& job) {
  std::vector<Matches> matches(queries.size());
  parallel_for(std::ssize(queries), [&](Index q) {
    const Sketch probes = sketcher.probes(queries[q].set);
    const Index count = std::ssize(queries[q].candidates);
    matches[q] = {probes, {count, probes.size()}, {count, probes.size()}};
  });
  std::map<Index, std::vector<Visit>> visits;
  for (Index q = 0; q < std::ssize(queries); ++q) {
    for (Index c = 0; c < std::ssize(queries[q].candidates); ++c)
      visits[queries[q].candidates[c]].push_back({q, c});
  }
  const std::vector<Target> targets(visits.begin(), visits.end());
  {
    const Timed timed(job, "similar images", On::backend);
    const auto bytes_of = [&](Index t) {
      const Index probes = std::ssize(targets[t].second) * sketcher.sides() * Sketcher::most_probes;
      return (pool.row_count(targets[t].first) + probes) * pool.row_bytes();
    };
    // The rows are gathered on the host, so its memory limits a GPU's batches too.
    const std::vector<Index> starts =
        batch_starts(std::ssize(targets), job.batch_bytes(), bytes_of);
    for (size_t i = 0; i + 1 < starts.size(); ++i) {
      for_each_batch(
          job.backend(), starts[i + 1] - starts[i],
          [&](Index t) { return bytes_of(starts[i] + t); },
          [&](Index first, Index count) {
            job.report({"Finding similar images"});
            match(std::span(targets).subspan(starts[i] + first, count), matches, sketcher, pool,
                  job.backend());
          });
    }
  }
  parallel_for(std::ssize(queries),
               [&](Index q) { queries[q].ratios = ratios_of(matches[q], sketcher.sides()); });
}

// The sets that can be compared, in ascending order.
std::vector<Index> comparable(const Items& items, const Duplicates& identical,
                              const Sketcher& sketcher) {
  std::vector<std::uint8_t> left_out(items.size());
  parallel_for(items.size(), [&](Index set) {
    left_out[set] = items.is_copy(set) || sketcher.inner_count(set) < least_probes;
  });
  for (const std::vector<Index>& same : identical) {
    for (const Index set : std::span(same).subspan(1)) {
      if (items.labels[set] == items.labels[same[0]]) left_out[set] = 1;
    }
  }
  std::vector<Index> sets = first_indices(items.size());
  std::erase_if(sets, [&](Index set) { return left_out[set] != 0; });
  return sets;
}

std::vector<Query> queries_of(const Items& items, const std::vector<Index>& sets,
                              const Sketcher& sketcher, const Job& job) {
  std::map<std::string_view, std::vector<Index>> classes;
  for (const Index set : sets) classes[items.labels[set]].push_back(set);
  std::vector<Query> queries;
  for (const auto& [label, members] : classes) {
    const Index size = std::ssize(members);
    if (size == 1) continue;
    // A longer chain of near images is a kind of thing, not one subject.
    const Index largest_group =
        std::max<Index>(2, usual_rank(std::min(size - 1, shortlist_size)) + 1);
    std::vector<std::vector<Index>> lists = shortlists(sketcher, members, shortlist_size, job);
    for (Index i = 0; i < size; ++i)
      queries.push_back({members[i], std::move(lists[i]), largest_group});
    if (size > 2) continue;
    // Two images have no third to be measured against, so other classes lend some.
    const Index lent = std::min(shortlist_size - 1, std::ssize(sets));
    for (Index i = 0; i < lent; ++i) {
      const Index other = sets[i * std::ssize(sets) / lent];
      if (items.labels[other] == label) continue;
      for (Query& query : std::span(queries).last(2)) query.candidates.push_back(other);
    }
  }
  return queries;
}

// Joins the pairs that have each other on their lists, the closest first.
DisjointSets twins_of(const std::vector<Query>& queries, const Items& items, float limit) {
  std::vector<const Query*> query_of(items.size());
  for (const Query& query : queries) query_of[query.set] = &query;
  std::vector<std::tuple<float, Index, Index>> pairs;
  for (const Query& query : queries) {
    for (size_t c = 0; c < query.candidates.size(); ++c) {
      const Index other = query.candidates[c];
      if (other < query.set || items.labels[other] != items.labels[query.set]) continue;
      const std::vector<Index>& list = query_of[other]->candidates;
      const auto back = std::ranges::find(list, query.set);
      if (back == list.end()) continue;
      const float ratio = (query.ratios[c] + query_of[other]->ratios[back - list.begin()]) / 2;
      if (ratio < limit) pairs.emplace_back(ratio, query.set, other);
    }
  }
  std::ranges::sort(pairs);
  DisjointSets groups(items.size());
  std::vector<Index> sizes(items.size(), 1);
  for (const auto& [ratio, a, b] : pairs) {
    const Index size = sizes[groups.leader(a)] + sizes[groups.leader(b)];
    if (groups.leader(a) == groups.leader(b) || size > query_of[a]->largest_group) continue;
    groups.join(a, b);
    sizes[groups.leader(a)] = size;
  }
  return groups;
}

}  // namespace

Duplicates similar_sets(const Items& items, const Duplicates& identical, const Job& job) {
  if (items.features.positions.empty()) return {};
  const Sketcher sketcher(items);
  std::vector<Query> queries =
      queries_of(items, comparable(items, identical, sketcher), sketcher, job);
  Stage stage(job, "Finding similar images", std::ssize(queries));
  for (Index first = 0; first < std::ssize(queries); first += block) {
    const Index count = std::min(block, std::ssize(queries) - first);
    measure(std::span(queries).subspan(first, count), sketcher, items.features, job);
    stage.advance(count);
  }
  return listed(twins_of(queries, items, sketcher.twin_ratio()), items.size());
}

}  // namespace relspace
