#include "host/methods/boosted/pool_spaces.hpp"

#include "base/random.hpp"

namespace relspace {
namespace {

// Of the job's memory. The rest is for the descriptors, their packed copies and the model.
constexpr double table_share = 0.5;
constexpr double reduced_share = 0.15;
constexpr double reduced_copies = 4;  // Boosting and its folds hold copies of the reduced points.

// The examples as the targets of a table: the exemplars first, so that each batch is a range.
struct TargetOrder {
  std::vector<Index> sets;        // Each target's number in the pool.
  std::vector<Index> of_example;  // Each example's number among the targets.

  TargetOrder(const Examples& examples, std::span<const ClassSpaces> classes)
      : of_example(examples.size(), -1) {
    const auto add = [&](Index example) {
      if (of_example[example] >= 0) return;
      of_example[example] = std::ssize(sets);
      sets.push_back(examples.sets[example]);
    };
    for (const ClassSpaces& spaces : classes) std::ranges::for_each(spaces.exemplars, add);
    std::ranges::for_each(first_indices(examples.size()), add);
  }
};

}  // namespace

Index PoolSpaces::anchor_count(Index set) const {
  const std::vector<Index> counts = anchor_counts(anchors_, set);
  return std::reduce(counts.begin(), counts.end());
}

void PoolSpaces::prepare(const Examples& examples, Index space_count, Index test_count) {
  const double fits = std::max(fits_left_--, 1);
  Matching matching = Matching::fit(pool_, examples.sets, options_.position.value_or(0));
  if (matching != matching_) {
    whole_table_.reset();
    matching_ = std::move(matching);
    sets_ = matching_.split(pool_);
    anchors_ = thin(sets_, options_.anchors, options_.seed);
  }
  if (whole_table_ || fits == 1) return;

  const double n = pool_.size();
  const double pairs_per_fit = space_count * (examples.size() + test_count - space_count / 2.0);
  double bytes = 0;
  for (const FeatureSets& channel : anchors_) bytes += n * channel.row_count() * sizeof(float);
  if (n * n / 2 < fits * pairs_per_fit && bytes <= table_share * job_.memory()) {
    Stage stage(job_, "Measuring distances", pool_.size());
    whole_table_.emplace(anchors_, pack(sets_, job_), 0, job_, stage);
  }
}

ReducedSpace PoolSpaces::reduce_one(const SpaceTable& table, Index space, Index set,
                                    std::span<const Index> targets) const {
  const DeviceMatrix<float> rows(job_.cpu(), std::ssize(targets), anchor_count(set));
  for (Index i = 0; i < rows.rows; ++i) {
    table.prefetch(space, targets[std::min(i + 3, rows.rows - 1)]);
    table.read(space, targets[i], &rows(i, 0));
  }
  return reduce_space(rows, anchor_counts(anchors_, set), options_.reduction, job_.cpu());
}

void PoolSpaces::reduce(const Examples& examples, int class_count, Index test_count,
                        const std::function<void(std::span<const ClassSpaces>)>& use) {
  std::vector<ClassSpaces> classes(class_count);
  std::vector<ReducedSpace*> results;  // In the order of the targets.
  for (int label = 0; label < class_count; ++label) {
    ClassSpaces& spaces = classes[label];
    spaces = {label, choose_exemplars(examples, label, options_)};
    spaces.reduced.resize(spaces.exemplars.size());
    for (ReducedSpace& reduced : spaces.reduced) results.push_back(&reduced);
  }
  const Index total = std::ssize(results);
  prepare(examples, total, test_count);
  const TargetOrder order(examples, classes);
  const PackedChannels targets =
      whole_table_ ? PackedChannels() : pack(select(sets_, order.sets), job_);

  // The end of the longest batch from `first` that fits the memory, or of a single space.
  const auto batch_end = [&](Index first) {
    const double column = 1.0 * examples.size() * sizeof(float);
    const double reduced = reduced_copies * column * options_.reduction.dimensions;
    double room = (reduced_share + (whole_table_ ? 0 : table_share)) * job_.memory();
    for (Index s = first; s < total; ++s) {
      room -= reduced + (whole_table_ ? 0 : column * anchor_count(order.sets[s]));
      if (room < 0 && s > first) return s;
    }
    return total;
  };

  Stage stage(job_, "Building relative spaces", (whole_table_ ? 1 : 2) * total);
  std::span<ClassSpaces> waiting = classes;
  Index unused = 0;  // Spaces that are made, of the classes that wait.
  for (Index first = 0, end = 0; first < total; first = end) {
    end = batch_end(first);
    const auto sets = std::span(order.sets).subspan(first, end - first);
    std::optional<SpaceTable> table;
    if (!whole_table_) table.emplace(anchors(sets), targets, first, job_, stage);
    parallel_for(end - first, [&](Index s) {
      *results[first + s] = table ? reduce_one(*table, s, sets[s], order.of_example)
                                  : reduce_one(*whole_table_, sets[s], sets[s], examples.sets);
      stage.advance();
    });
    table.reset();

    unused += end - first;
    size_t whole = 0;
    while (whole < waiting.size() && std::ssize(waiting[whole].exemplars) <= unused) {
      unused -= std::ssize(waiting[whole++].exemplars);
    }
    use(waiting.first(whole));
    for (ClassSpaces& spaces : waiting.first(whole)) spaces = {};
    waiting = waiting.subspan(whole);
  }
}

}  // namespace relspace
