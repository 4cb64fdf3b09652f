// Distances and galleries.
#include "host/capi/handles.hpp"

using namespace relspace;
using namespace relspace::capi;

namespace {

NamedSets sets_of(const relspace_data* data, const char* name) {
  NamedSets sets(not_null(data, name)->data);
  sets.source = name;
  return sets;
}

DistanceOptions options_of(relspace_measure measure, const int32_t* indices) {
  constexpr std::array reductions{Reduce::mean,      Reduce::max,    Reduce::chamfer,
                                  Reduce::hausdorff, Reduce::maxsim, Reduce::none};
  require<UsageError>(static_cast<size_t>(measure.reduce) < reductions.size(), "reduce is unknown");
  require<UsageError>(static_cast<unsigned>(measure.metric) <= RELSPACE_HAMMING,
                      "metric is unknown");
  require<UsageError>(indices == nullptr || measure.top > 0 || measure.reduce == RELSPACE_NONE,
                      "a table's indices need reduce none, or top; see relspace_matches");
  return {.reduce = reductions[measure.reduce],
          .squared = measure.squared != 0,
          .paired = measure.paired != 0,
          .top = measure.top,
          .indices = indices != nullptr,
          .quantize = measure.quantize != 0,
          .metric = static_cast<Metric>(measure.metric),
          .neighbors = measure.neighbors};
}

DistanceViews views_of(relspace_table table) {
  DistanceViews views{matrix_of(table.values, table.rows, table.columns, "values")};
  if (table.indices != nullptr) views.indices = {table.indices, table.rows, table.columns};
  return views;
}

}  // namespace

relspace_status relspace_distances_shape(const relspace_data* a, const relspace_data* b,
                                         relspace_measure measure, relspace_table* table) {
  return guarded([&] {
    const auto [rows, columns] =
        distances_shape(sets_of(a, "a").sets, sets_of(b, "b").sets, options_of(measure, nullptr));
    not_null(table, "table")->rows = rows;
    table->columns = columns;
  });
}

relspace_status relspace_distances(const relspace_data* a, const relspace_data* b,
                                   relspace_measure measure, const relspace_options* options,
                                   relspace_table table) {
  return guarded([&] {
    distances_into(views_of(table), sets_of(a, "a"), sets_of(b, "b"),
                   options_of(measure, table.indices), or_defaults(options).execution);
  });
}

relspace_status relspace_matches(const relspace_data* a, const relspace_data* b,
                                 relspace_measure measure, const relspace_options* options,
                                 relspace_table table, int32_t* matches, int32_t* reverse_matches) {
  return guarded([&] {
    require<UsageError>(measure.top == 0, "matches and top exclude each other");
    DistanceOptions wanted = options_of(measure, nullptr);
    wanted.indices = true;
    const NamedSets x = sets_of(a, "a");
    const NamedSets y = sets_of(b, "b");
    const auto [rows, columns] = indices_shape(x.sets, y.sets, wanted);
    const auto [reverse_rows, reverse_columns] = indices_shape(y.sets, x.sets, wanted);
    distances_into({views_of(table).values,
                    matrix_of(matches, rows, columns, "matches"),
                    {reverse_matches, reverse_rows, reverse_columns}},
                   x, y, wanted, or_defaults(options).execution);
  });
}

relspace_status relspace_gallery_create(const relspace_data* sets, int quantize,
                                        const relspace_options* options,
                                        relspace_gallery** gallery) {
  return created(gallery, [&] {
    const Execution& execution = or_defaults(options).execution;
    if (sets == nullptr) return Gallery(execution, quantize != 0);
    return Gallery(sets_of(sets, "the gallery"), execution, quantize != 0);
  });
}

relspace_status relspace_gallery_load(const char* path, int quantize, int map,
                                      const relspace_options* options, relspace_gallery** gallery) {
  return created(gallery, [&] {
    return Gallery::load(not_null(path, "path"), or_defaults(options).execution, quantize != 0,
                         map != 0);
  });
}

relspace_status relspace_gallery_save(const relspace_gallery* gallery, const char* path) {
  return guarded([&] { not_null(gallery, "gallery")->gallery.save(not_null(path, "path")); });
}

void relspace_gallery_free(relspace_gallery* gallery) { delete gallery; }

relspace_status relspace_gallery_add(relspace_gallery* gallery, const relspace_data* sets,
                                     const relspace_options* options, int64_t* numbers) {
  return guarded([&] {
    const std::vector<Index> added =
        not_null(gallery, "gallery")
            ->gallery.add(sets_of(sets, "sets"), or_defaults(options).execution);
    if (numbers != nullptr) std::ranges::copy(added, numbers);
  });
}

relspace_status relspace_gallery_remove(relspace_gallery* gallery, const int64_t* numbers,
                                        int64_t count) {
  return guarded(
      [&] { not_null(gallery, "gallery")->gallery.remove(span_of(numbers, count, "numbers")); });
}

int64_t relspace_gallery_size(const relspace_gallery* gallery) {
  return gallery != nullptr ? gallery->gallery.size() : 0;
}

relspace_status relspace_gallery_search(const relspace_gallery* gallery,
                                        const relspace_data* queries, relspace_measure measure,
                                        const relspace_options* options, relspace_table table) {
  return guarded([&] {
    not_null(gallery, "gallery")
        ->gallery.search_into(views_of(table), sets_of(queries, "queries"),
                              options_of(measure, table.indices), or_defaults(options).execution);
  });
}

relspace_status relspace_gallery_rerank(const relspace_gallery* gallery,
                                        const relspace_data* queries, const int64_t* candidates,
                                        int64_t lists, int64_t count, relspace_measure measure,
                                        const relspace_options* options, relspace_table table) {
  return guarded([&] {
    not_null(gallery, "gallery")
        ->gallery.search_into(views_of(table), sets_of(queries, "queries"),
                              options_of(measure, table.indices), or_defaults(options).execution,
                              matrix_of(candidates, lists, count, "candidates"));
  });
}
