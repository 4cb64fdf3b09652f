#include <algorithm>
#include <map>

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/search.hpp"

namespace relspace::cuda {
namespace {

struct Packed : PackedSets {
  using PackedSets::PackedSets;
  // A GPU that has no room for all the sets packs those of each batch anew.
  std::map<const Gpu*, std::shared_ptr<const GpuSets>> on_gpu;
};

// A pool gives memory back only when its stream is waited for, and the caller may need it next.
std::shared_ptr<const GpuSets> lasting_sets(Stream& stream, const FeatureSets& sets) {
  return {new GpuSets(stream, sets, 0, sets.size()),
          [gpu = stream.gpu->shared_from_this(), handle = stream.handle.get()](GpuSets* made) {
            // A queued search may still read them.
            release_on(gpu->number, [&] { cudaStreamSynchronize(gpu->queue.handle.get()); });
            delete made;
            release_on(gpu->number, [&] { cudaStreamSynchronize(handle); });
          }};
}

SetRange part_of(const SetRange& range, Range sets) {
  return {range.packed, range.first + sets.first, sets.count};
}

// A range of sets on a stream's GPU.
struct Placed {
  std::shared_ptr<const GpuSets> sets;
  Index first = 0;

  Placed(Stream& stream, const SetRange& range, const SingleUse& use) {
    const auto& on_gpu = static_cast<const Packed*>(range.packed)->on_gpu;
    if (const auto found = on_gpu.find(stream.gpu); found != on_gpu.end()) {
      sets = found->second;
      first = range.first;
    } else {
      sets = std::make_shared<GpuSets>(stream, range.packed->source, range.first, range.count, use);
    }
  }
};

NearestOutput part_of(const NearestOutput& output, const SetRange& queries, Range sets,
                      Range columns, Index neighbors) {
  const SetRange part = part_of(queries, sets);
  const Range places{columns.first * neighbors, columns.count * neighbors};
  const Range rows{part.first_row() - queries.first_row(), part.row_count()};
  if (rows.count == 0) return {{}, {}, block_of(output.folded, {sets, columns}), output.fold};
  return {block_of(output.values, {rows, places}), block_of(output.indices, {rows, places}),
          block_of(output.folded, {sets, columns}), output.fold};
}

// A batch's rows are sets of `a`, and its columns sets of `b`. Paired, it has one column.
NearestTask part_of(const NearestTask& task, const Batch& batch) {
  const Range b_sets = task.paired ? batch.rows : batch.columns;
  return {part_of(task.a, batch.rows),
          part_of(task.b, b_sets),
          task.measure,
          task.paired,
          part_of(task.forward, task.a, batch.rows, batch.columns, task.neighbors),
          part_of(task.backward, task.b, b_sets, task.paired ? batch.columns : batch.rows, 1),
          {},
          task.neighbors};
}

bool wants_indices(const NearestTask& task) {
  return task.forward.indices.data != nullptr || task.backward.indices.data != nullptr;
}

// Whether the search's scores need no rescoring.
bool has_final_products(const NearestTask& task) {
  const FeatureSets& source = task.a.packed->source;
  return task.measure == Measure::dot && task.neighbors == 1 &&
         products_suffice(source.element, source.dimension);
}

bool keeps_ranks_alone(const NearestTask& task) {
  return (is_integer(task.a.packed->source.element) || has_final_products(task)) &&
         !wants_indices(task) && task.neighbors == 1;
}

Terms terms_for(const NearestTask& task) {
  if (task.measure == Measure::hamming) return Terms::bit_counts;
  if (task.measure != Measure::dot) return Terms::distances;
  return has_final_products(task) ? Terms::none : Terms::dots;
}

bool reads_b_in_place(const NearestTask& task) {
  return !task.paired && can_stay_in_place(task.b.packed->source, task.b.first, task.b.count);
}

bool is_worth_trees(const NearestTask& task, const Gpu& gpu) {
  const Index targets = task.b.row_count() / (task.paired ? task.b.count : 1);
  const FeatureSets& source = task.a.packed->source;
  const double seconds = static_cast<double>(task.a.row_count()) * static_cast<double>(targets) *
                         seconds_for_differences(gpu, source.element, source.dimension);
  return task.measure != Measure::dot &&
         seconds >= seconds_worth_a_tree * gpu.properties.multiProcessorCount;
}

// What the memory of a task's batches depends on. A wrong guess only costs time.
struct BatchNeeds {
  bool ranks_alone;
  bool b_in_place;
  bool copied;
};

// Everything that grows with the batch: tables, staged results and copies of the rows.
Index bytes_for(const NearestTask& task, const BatchNeeds& needs) {
  const FeatureSets& source = task.a.packed->source;
  const auto padded_rows = [](const SetRange& sets) {
    return sets.row_count() + sets.count * granule;
  };
  const auto bytes_of = [&](const SetRange& queries, const SetRange& targets,
                            const NearestOutput& output, bool in_place) {
    const Index rows = padded_rows(queries);
    const Index entries =
        output.wanted() ? rows * (task.paired ? 1 : targets.count) * task.neighbors : 0;
    const bool packed = !static_cast<const Packed*>(queries.packed)->on_gpu.empty();
    const Index packing = in_place
                              ? rows * Index{sizeof(Piece)}
                              : packing_bytes(queries.packed->source, queries.first, queries.count);
    return entries * (needs.ranks_alone ? 8 : 21) +
           (needs.copied ? rows * source.dimension * 6 : 0) + (packed ? 0 : packing);
  };
  const Index groups = task.neighbors == 1 ? 0 : padded_rows(task.b) / granule;
  const Index bounds = std::min(padded_rows(task.a) * groups, std::max(most_bounds, tile * groups));
  return bytes_of(task.a, task.b, task.forward, false) +
         bytes_of(task.b, task.a, task.backward, needs.b_in_place) + bounds * Index{sizeof(Rank)};
}

std::vector<Region> paired_regions(const Placed& a, const Placed& b, Index count) {
  std::vector<Region> regions;
  regions.reserve(count);
  Region last{};
  for (Index set = 0; set < count; ++set) {
    last = {last.a_end, last.a_end + a.sets->padded_size(a.first + set), last.b_end,
            last.b_end + b.sets->padded_size(b.first + set)};
    regions.push_back(last);
  }
  return regions;
}

// Both sides of a task on a GPU, and the search between them.
class Comparison {
 public:
  // With `suspect`, the values of sets that are not packed yet are watched.
  Comparison(Stream& stream, const NearestTask& task, int* suspect)
      : stream_(stream),
        task_(task),
        terms_(terms_for(task)),
        trees_(is_worth_trees(task, *stream.gpu)),
        a_(stream, task.a, {false, terms_, suspect, trees_ && task.backward.wanted()}),
        b_(stream, task.b, {reads_b_in_place(task), terms_, suspect, trees_}) {
    search_ = {.a = a_.sets->side(a_.first, task.a.count, terms_),
               .b = b_.sets->side(b_.first, task.b.count, terms_),
               .measure = task.measure,
               .paired = task.paired};
  }

  void run() {
    const bool both_ways = task_.backward.wanted();
    const bool by_trees = suits_tree(b_, search_.b) && (!both_ways || suits_tree(a_, search_.a));
    const Kept kept = by_trees || task_.neighbors > 1 ? Kept::keys : kept_by_search();
    const OwnedTable forward_table = new_table(kept, search_.a, search_.b, task_.forward);
    const OwnedTable backward_table = new_table(kept, search_.b, search_.a, task_.backward);
    search_.forward = forward_table.table;
    search_.backward = backward_table.table;
    const auto neighbors = static_cast<int>(task_.neighbors);
    const Direction forward{search_.a,     search_.b,    search_.forward,
                            task_.measure, task_.paired, neighbors};
    const Direction backward{search_.b,     search_.a,    search_.backward,
                             task_.measure, task_.paired, neighbors};

    std::optional<Multiplied> multiplied;
    if (by_trees) {
      search_trees(stream_, forward, *b_.sets->tree());
      if (both_ways) search_trees(stream_, backward, *a_.sets->tree());
    } else if (neighbors > 1) {
      find_neighbors(stream_, forward, regions());
    } else {
      multiplied = fill_tables(stream_, search_, regions());
    }
    const auto finish = [&](const Direction& direction, const NearestOutput& output) {
      if (kept == Kept::runners_up && terms_ != Terms::none) {
        rescore(stream_, direction, Slack::of(multiplied, &direction == &backward), output);
      }
      report(stream_, direction, output);
    };
    finish(forward, task_.forward);
    if (both_ways) finish(backward, task_.backward);
  }

 private:
  bool suits_tree(const Placed& placed, const Side& targets) const {
    return placed.sets->tree() != nullptr && task_.measure != Measure::dot &&
           targets.row_count >= Index{targets.set_count} * stream_.gpu->tuning.tree_rows;
  }

  Kept kept_by_search() const {
    if (keeps_ranks_alone(task_)) return Kept::ranks;
    return search_.a.element == Element::uint8 ? Kept::keys : Kept::runners_up;
  }

  OwnedTable new_table(Kept kept, const Side& queries, const Side& targets,
                       const NearestOutput& output) const {
    if (!output.wanted()) return {};
    const Index entries = Index{queries.row_count} * (task_.paired ? 1 : targets.set_count);
    OwnedTable made(stream_, kept, entries * task_.neighbors, task_.paired ? 0 : queries.row_count);
    // Only products of the rows as they are, not of centred copies, depend on the two sets alone.
    made.table.estimated = kept == Kept::runners_up && task_.measure != Measure::dot &&
                           output.folded.data != nullptr && output.fold != Fold::max &&
                           on_tensor_cores(queries.element, queries.dimension);
    return made;
  }

  std::vector<Region> regions() const {
    if (task_.paired) return paired_regions(a_, b_, task_.a.count);
    return {{0, search_.a.row_count, 0, search_.b.row_count}};
  }

  Stream& stream_;
  const NearestTask& task_;
  Terms terms_;
  bool trees_;  // For sets that are not packed yet.
  Placed a_;
  Placed b_;
  Search search_{};
};

// Returns whether the batch's rows are suspect. `whole` is the task that it is a part of.
bool run_batch(Stream& stream, const NearestTask& task, const NearestTask& whole) {
  if (!task.forward.wanted()) {
    return task.backward.wanted() &&
           run_batch(stream, {task.b, task.a, task.measure, task.paired, task.backward}, whole);
  }
  if (whole.checkpoint) whole.checkpoint();
  stream.checkpoint = whole.checkpoint;
  const std::unique_ptr<Stream, decltype([](Stream* used) { used->checkpoint = {}; })> reset(
      &stream);
  int* suspect = whole.check_rows ? stream.suspect : nullptr;
  if (suspect != nullptr) *suspect = 0;
  Comparison(stream, task, suspect).run();
  if (suspect == nullptr) return false;
  stream.wait();
  return *suspect != 0;
}

class Nearest : public NearestKernels {
 public:
  explicit Nearest(GpuGroup gpus) : gpus_(std::move(gpus)) {}

  std::unique_ptr<PackedSets> pack(const FeatureSets& sets) const override {
    auto packed = std::make_unique<Packed>(sets);
    gpus_.on_each(sets.descriptors.data(), [&](Stream& stream) {
      if (packing_bytes(sets, 0, sets.size()) > free_bytes() / 4 * 3) return;
      try {
        packed->on_gpu.emplace(stream.gpu, lasting_sets(stream, sets));
      } catch (const OutOfMemory&) {
        return;  // The memory was taken since it was measured.
      }
    });
    return packed;
  }

  std::unique_ptr<PackedSets> pack_once(const FeatureSets& sets) const override {
    return std::make_unique<Packed>(sets);
  }

  void nearest(const NearestTask& task) const override {
    std::vector<const void*> arrays{array_of(task.a), array_of(task.b)};
    for (const NearestOutput* output : {&task.forward, &task.backward}) {
      arrays.insert(arrays.end(), {output->values.data, output->indices.data, output->folded.data});
    }
    const BatchNeeds needs = needs_of(task);
    std::atomic<bool> suspect = false;
    gpus_.run({.whole = {{0, task.a.count}, {0, task.paired ? 1 : task.b.count}},
               .arrays = arrays,
               .bytes = [&](const Batch& batch) { return bytes_for(part_of(task, batch), needs); },
               .run =
                   [&](Stream& stream, const Batch& batch) {
                     if (run_batch(stream, part_of(task, batch), task)) suspect = true;
                   },
               .blocking = task.checkpoint != nullptr});
    if (suspect) task.check_rows();
  }

 private:
  // What a search reads of the sets as they were given: nothing, once every GPU has them packed.
  const void* array_of(const SetRange& range) const {
    const auto& packed = *static_cast<const Packed*>(range.packed);
    return packed.on_gpu.size() == gpus_.all.size() ? nullptr : packed.source.descriptors.data();
  }

  BatchNeeds needs_of(const NearestTask& task) const {
    const OnGpu on(gpus_.all[0]->number);
    const Element element = task.a.packed->source.element;
    const Index fewer_rows = std::min(task.a.row_count() + task.a.count * (granule - 1),
                                      task.b.row_count() + task.b.count * (granule - 1));
    const bool copied =
        element == Element::float32
            ? fewer_rows >= tile
            : size_of(element) > 2 || (size_of(element) == 2 && !multiplies_halves());
    return {keeps_ranks_alone(task), reads_b_in_place(task), copied};
  }

  GpuGroup gpus_;
};

}  // namespace

std::unique_ptr<NearestKernels> make_nearest(const GpuGroup& gpus) {
  return std::make_unique<Nearest>(gpus);
}

}  // namespace relspace::cuda
