#include <algorithm>
#include <map>

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/copies.hpp"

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
                      Range columns) {
  const SetRange part = part_of(queries, sets);
  const Range rows{part.first_row() - queries.first_row(), part.row_count()};
  if (rows.count == 0) return {{}, {}, block_of(output.folded, {sets, columns}), output.fold};
  return {block_of(output.values, {rows, columns}), block_of(output.indices, {rows, columns}),
          block_of(output.folded, {sets, columns}), output.fold};
}

// A batch's rows are sets of `a`, and its columns sets of `b`. Paired, it has one column.
NearestTask part_of(const NearestTask& task, const Batch& batch) {
  const Range b_sets = task.paired ? batch.rows : batch.columns;
  return {part_of(task.a, batch.rows),
          part_of(task.b, b_sets),
          task.measure,
          task.paired,
          part_of(task.forward, task.a, batch.rows, batch.columns),
          part_of(task.backward, task.b, b_sets, task.paired ? batch.columns : batch.rows)};
}

bool needs_rows(const NearestTask& task) {
  return task.a.packed->source.element != Element::uint8 || task.forward.indices.data != nullptr ||
         task.backward.indices.data != nullptr;
}

// Everything that grows with the batch: tables, staged results and copies of the rows.
Index bytes_for(const NearestTask& task, bool copied) {
  const FeatureSets& source = task.a.packed->source;
  const auto bytes_of = [&](const SetRange& queries, const SetRange& targets,
                            const NearestOutput& output) {
    const Index rows = queries.row_count() + queries.count * granule;
    const Index entries = output.wanted() ? rows * (task.paired ? 1 : targets.count) : 0;
    const bool packed = !static_cast<const Packed*>(queries.packed)->on_gpu.empty();
    return entries * (needs_rows(task) ? 20 : 8) + (copied ? rows * source.dimension * 6 : 0) +
           (packed ? 0 : packing_bytes(queries.packed->source, queries.first, queries.count));
  };
  return bytes_of(task.a, task.b, task.forward) + bytes_of(task.b, task.a, task.backward);
}

// An empty table. Its memory joins `owners`.
Table new_table(Stream& stream, const NearestTask& task, const Side& queries, const Side& targets,
                std::vector<Buffer<void>>& owners) {
  const Index entries = Index{queries.row_count} * (task.paired ? 1 : targets.set_count);
  const auto make = [&]<class T>(T*& entry) {
    owners.push_back(stream.allocate<T>(entries));
    entry = static_cast<T*>(owners.back().get());
    stream.fill(entry, 0xff, entries * sizeof(T));
  };
  Table table{.stride = task.paired ? 0 : queries.row_count};
  needs_rows(task) ? make(table.keys) : make(table.ranks);
  if (queries.element != Element::uint8) make(table.runners_up);
  return table;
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

void search_by_products(Stream& stream, const Search& search, const std::vector<Region>& regions) {
  if (suits_hopper(stream, search)) return search_on_hopper(stream, search);
  search_on_tensor_cores(stream, search, cut_into_strips(stream, regions));
}

void fill_tables(Stream& stream, const Search& search, const std::vector<Region>& regions) {
  const int fewer_rows = std::min(search.a.row_count, search.b.row_count);
  if (fewer_rows == 0) return;
  if (on_tensor_cores(search.a.element, search.a.dimension)) {
    search_by_products(stream, search, regions);
  } else if (search.paired || search.a.dimension <= small_dimension) {
    search_directly(stream, search, cut_into_strips(stream, regions));
  } else if (fewer_rows >= tile && multiplies_halves()) {  // Else parts cost more than they save.
    search_by_products(stream, in_bfloat16_parts(stream, search).search, regions);
  } else {
    search_with_cublas(stream, in_float32(stream, search).search);
  }
}

void run_batch(Stream& stream, const NearestTask& task) {
  if (!task.forward.wanted()) {
    if (!task.backward.wanted()) return;
    return run_batch(stream, {task.b, task.a, task.measure, task.paired, task.backward});
  }
  const Placed a(stream, task.a);
  const Placed b(stream, task.b);
  Search search{.a = a.sets->side(a.first, task.a.count, task.measure),
                .b = b.sets->side(b.first, task.b.count, task.measure),
                .measure = task.measure,
                .paired = task.paired};
  std::vector<Buffer<void>> tables;
  search.forward = new_table(stream, task, search.a, search.b, tables);
  if (task.backward.wanted()) search.backward = new_table(stream, task, search.b, search.a, tables);
  fill_tables(stream, search,
              task.paired ? paired_regions(a, b, task.a.count)
                          : std::vector{Region{0, search.a.row_count, 0, search.b.row_count}});

  const auto finish = [&](const Direction& direction, const NearestOutput& output) {
    if (!output.wanted()) return;
    rescore(stream, direction);
    report(stream, direction, output);
  };
  finish({search.a, search.b, search.forward, task.measure, task.paired}, task.forward);
  finish({search.b, search.a, search.backward, task.measure, task.paired}, task.backward);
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
                     if (task.checkpoint) task.checkpoint();
                     run_batch(stream, part_of(task, batch));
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
