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

  Placed(Stream& stream, const SetRange& range) {
    const auto& on_gpu = static_cast<const Packed*>(range.packed)->on_gpu;
    if (const auto found = on_gpu.find(stream.gpu); found != on_gpu.end()) {
      sets = found->second;
      first = range.first;
    } else {
      sets = std::make_shared<GpuSets>(stream, range.packed->source, range.first, range.count);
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

// Everything that grows with the batch: tables, staged results and copies of the rows.
Index bytes_for(const NearestTask& task, bool copied) {
  const FeatureSets& source = task.a.packed->source;
  const bool ranks_alone =
      is_integer(source.element) && !wants_indices(task) && task.neighbors == 1;
  const auto padded_rows = [](const SetRange& sets) {
    return sets.row_count() + sets.count * granule;
  };
  const auto bytes_of = [&](const SetRange& queries, const SetRange& targets,
                            const NearestOutput& output) {
    const Index rows = padded_rows(queries);
    const Index entries =
        output.wanted() ? rows * (task.paired ? 1 : targets.count) * task.neighbors : 0;
    const bool packed = !static_cast<const Packed*>(queries.packed)->on_gpu.empty();
    return entries * (ranks_alone ? 8 : 20) + (copied ? rows * source.dimension * 6 : 0) +
           (packed ? 0 : packing_bytes(queries.packed->source, queries.first, queries.count));
  };
  const Index groups = task.neighbors == 1 ? 0 : padded_rows(task.b) / granule;
  const Index bounds = std::min(padded_rows(task.a) * groups, std::max(most_bounds, tile * groups));
  return bytes_of(task.a, task.b, task.forward) + bytes_of(task.b, task.a, task.backward) +
         bounds * Index{sizeof(Rank)};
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
  Comparison(Stream& stream, const NearestTask& task)
      : stream_(stream), task_(task), a_(stream, task.a), b_(stream, task.b) {
    const FeatureSets& source = task.a.packed->source;
    final_products_ = task.measure == Measure::dot && task.neighbors == 1 &&
                      products_suffice(source.element, source.dimension);
    const Terms terms = task.measure == Measure::hamming ? Terms::bit_counts
                        : task.measure != Measure::dot   ? Terms::distances
                        : final_products_                ? Terms::none
                                                         : Terms::dots;
    search_ = {.a = a_.sets->side(a_.first, task.a.count, terms),
               .b = b_.sets->side(b_.first, task.b.count, terms),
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

    if (by_trees) {
      search_trees(stream_, forward, *b_.sets->tree());
      if (both_ways) search_trees(stream_, backward, *a_.sets->tree());
    } else if (neighbors > 1) {
      find_neighbors(stream_, forward, regions());
    } else {
      fill_tables(stream_, search_, regions());
    }
    const auto finish = [&](const Direction& direction, const NearestOutput& output) {
      if (kept == Kept::runners_up && !final_products_) rescore(stream_, direction, output);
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
    const bool bytes = search_.a.element == Element::uint8;
    if ((bytes || final_products_) && !wants_indices(task_)) return Kept::ranks;
    return bytes ? Kept::keys : Kept::runners_up;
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
  Placed a_;
  Placed b_;
  bool final_products_;  // Whether the search's scores need no rescoring.
  Search search_{};
};

void run_batch(Stream& stream, const NearestTask& task, const std::function<void()>& checkpoint) {
  if (!task.forward.wanted()) {
    if (!task.backward.wanted()) return;
    return run_batch(stream, {task.b, task.a, task.measure, task.paired, task.backward},
                     checkpoint);
  }
  if (checkpoint) checkpoint();
  stream.checkpoint = checkpoint;
  const std::unique_ptr<Stream, decltype([](Stream* used) { used->checkpoint = {}; })> reset(
      &stream);
  Comparison(stream, task).run();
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
    const bool copied = needs_copies(task);
    gpus_.run({.whole = {{0, task.a.count}, {0, task.paired ? 1 : task.b.count}},
               .arrays = arrays,
               .bytes = [&](const Batch& batch) { return bytes_for(part_of(task, batch), copied); },
               .run =
                   [&](Stream& stream, const Batch& batch) {
                     run_batch(stream, part_of(task, batch), task.checkpoint);
                   },
               .blocking = task.checkpoint != nullptr});
  }

 private:
  // What a search reads of the sets as they were given: nothing, once every GPU has them packed.
  const void* array_of(const SetRange& range) const {
    const auto& packed = *static_cast<const Packed*>(range.packed);
    return packed.on_gpu.size() == gpus_.all.size() ? nullptr : packed.source.descriptors.data();
  }

  // Whether to leave room for copies of the rows. A wrong guess only costs time.
  bool needs_copies(const NearestTask& task) const {
    const Element element = task.a.packed->source.element;
    const Index fewer_rows = std::min(task.a.row_count() + task.a.count * (granule - 1),
                                      task.b.row_count() + task.b.count * (granule - 1));
    if (element == Element::float32 && fewer_rows < tile) return false;
    const auto old = [](const auto& gpu) { return gpu->properties.major < 8; };
    return size_of(element) > 2 || (size_of(element) == 2 && std::ranges::any_of(gpus_.all, old));
  }

  GpuGroup gpus_;
};

}  // namespace

std::unique_ptr<NearestKernels> make_nearest(const GpuGroup& gpus) {
  return std::make_unique<Nearest>(gpus);
}

}  // namespace relspace::cuda
