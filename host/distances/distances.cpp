#include <relspace/distances.hpp>

#include <bit>

#include "base/finite.hpp"
#include "base/text.hpp"
#include "host/distances/distance_table.hpp"
#include "host/distances/quantize.hpp"
#include "host/features/options.hpp"
#include "host/io/npy.hpp"
#include "host/runtime/cost.hpp"
#include "host/runtime/devices.hpp"
#include "host/runtime/work_dir.hpp"

namespace relspace {
namespace {

constexpr std::array reduce_names{"none", "mean", "max", "chamfer", "hausdorff", "maxsim"};
constexpr Index max_index = std::numeric_limits<std::int32_t>::max();
constexpr const char* stage_name = "Measuring distances";

void warn_of_empty_sets(const NamedSets& given, const std::string& source, const Job& job) {
  constexpr Index most_named = 20;
  std::vector<std::string> named;
  Index count = 0;
  for (Index set = 0; set < given.sets.size(); ++set) {
    if (given.sets.row_count(set) > 0 || ++count > most_named) continue;
    const bool has_name = set < std::ssize(given.names) && given.names[set] != text(set);
    named.push_back(has_name ? text(set, " (", given.names[set], ")") : text(set));
  }
  if (count == 0) return;
  job.warn(text(source, count == 1 ? ": set " : ": sets ", joined(named),
                count > most_named ? text(" and ", count - most_named, " more") : "",
                count == 1 ? " is" : " are", " empty, and so infinitely far from every set"));
}

// With a source for messages, and nothing but the descriptors.
NamedSets checked(const NamedSets& given, const char* argument, const Backend& backend,
                  const Job& job) {
  const Timed timed(job, "check", On::host);
  NamedSets result(
      {given.sets.element, given.sets.dimension, given.sets.descriptors, given.sets.offsets},
      given.source.empty() ? argument : given.source);
  result.extraction = given.extraction;
  job.watch(given.sets);  // All of it, as a digest reads the positions too.
  const FeatureSets& sets = result.sets;
  sets.check_shapes(result.source);
  require(sets.size() <= max_index, result.source, ": has more than ", max_index, " sets");
  if (!backend.memory->on_device(sets.descriptors.data()))
    check_finite(sets, result.source, hand_back);
  warn_of_empty_sets(given, result.source, job);
  return result;
}

void check_operands(const NamedSets& a, const NamedSets& b, const DistanceOptions& options) {
  check_compatible({b.source, b.extraction, b.sets.dimension},
                   {a.source, a.extraction, a.sets.dimension});
  require(!options.paired || a.sets.size() == b.sets.size(), "paired needs equally many sets, but ",
          a.source, " has ", a.sets.size(), " and ", b.source, " has ", b.sets.size());
}

Cost cost_of(SetCounts a, const SetCounts& b, const DistanceOptions& options, bool same) {
  const double rows = options.reduce == Reduce::none ? a.rows : a.sets;
  const double table_bytes = rows * (options.paired ? 1 : b.sets) * sizeof(float);
  const Cost transfers = Cost::transfer(a.bytes() + (same ? 0 : b.bytes()) + table_bytes);
  a.element = options.quantize ? Element::uint8 : common_element(a.element, b.element);

  return transfers + nearest_cost(a, b,
                                  {options.paired, two_way(options.reduce), same,
                                   options.reduce == Reduce::maxsim});
}

struct Comparison {
  DistanceTable table;
  double error_bound;
};

Comparison compare(const NamedSets& given_a, const NamedSets& given_b,
                   const DistanceOptions& options, const Job& job, const DistanceViews& out = {}) {
  options.validate();
  const bool same = same_sets(given_a.sets, given_b.sets);
  job.expect(cost_of(SetCounts::of(given_a.sets), SetCounts::of(given_b.sets), options, same),
             {given_a.sets.descriptors.data(), given_b.sets.descriptors.data(), out.values.data,
              out.indices.data});
  const Backend& backend = job.backend();
  const NamedSets side_a = checked(given_a, "a", backend, job);
  const NamedSets side_b = same ? side_a : checked(given_b, "b", backend, job);
  check_operands(side_a, side_b, options);

  Quantized a{side_a.sets};
  Quantized b{side_b.sets};
  std::optional<Levels> levels;
  if (options.quantize && common_element(a.sets.element, b.sets.element) != Element::uint8) {
    std::vector<NamedSets> floats{{on_host(a.sets, backend), side_a.source}};
    if (!same) floats.emplace_back(on_host(b.sets, backend), side_b.source);
    levels = Levels::covering(floats, job);
    if (levels) {
      a = quantize(floats[0].sets, *levels, job);
      b = same ? a : quantize(floats[1].sets, *levels, job);
    }
  }
  const Index row_bytes = packed_row_bytes(b.sets, common_element(a.sets.element, b.sets.element));
  const bool keep = !options.paired && b.sets.row_count() <= job.memory() / 4 / row_bytes;
  return {{job, a.sets, std::make_shared<SetPacker>(b.sets, backend, keep), options,
           levels ? levels->step : 1},
          a.largest_error + b.largest_error};
}

template <class T>
void check_view(const MatrixView<T>& view, const char* name, const DistanceTable& table) {
  require<UsageError>(view.rows == table.rows() && view.columns == table.columns(), name,
                      " has the shape (", view.rows, ", ", view.columns, "), but the table has (",
                      table.rows(), ", ", table.columns(), ")");
  require<UsageError>(view.empty() || (view.data != nullptr && view.column_stride == 1), name,
                      " must have memory in which each row is contiguous");
}

double fill_views(const Comparison& comparison, DistanceViews out, bool indices, const Job& job) {
  const DistanceTable& table = comparison.table;
  check_view(out.values, "values", table);
  if (indices) check_view(out.indices, "indices", table);
  if (!indices) out.indices = {};
  Stage stage(job, stage_name, table.rows());
  table.fill({0, table.rows()}, out, stage);
  return comparison.error_bound;
}

void check_fits(const DistanceTable& table, Index rows, const Job& job) {
  require(rows == 0 || table.row_bytes() <= job.memory() / rows, rows, " x ", table.columns(),
          " distances do not fit in ", job.memory(), " bytes of memory");
}

Distances fill_matrices(const Comparison& comparison, bool indices, const Job& job) {
  const DistanceTable& table = comparison.table;
  check_fits(table, table.rows(), job);
  Distances result{{table.rows(), table.columns()}};
  if (indices) result.indices = {table.rows(), table.columns()};
  result.error_bound = fill_views(comparison, {result.values, result.indices}, indices, job);
  return result;
}

// Everything that a table's entries depend on.
Digest digest_of(const NamedSets& a, const NamedSets& b, const DistanceOptions& o, const Job& job) {
  const Digest of_a = Digest::of(on_host(a.sets, job.backend()));
  const Digest of_b = same_sets(a.sets, b.sets) ? of_a : Digest::of(on_host(b.sets, job.backend()));
  return Digest::of(of_a, of_b, static_cast<Index>(o.reduce), o.squared, o.paired, o.top, o.indices,
                    o.quantize);
}

// A block that is kept takes a core some seconds, and has 64 MiB at most. It is a power of two, so
// that runs with a little more or less free memory have the same blocks.
Index kept_block_rows(const DistanceTable& table, const FeatureSets& a, const FeatureSets& b,
                      bool paired) {
  const double products =
      1.0 * a.row_count() * b.row_count() * a.dimension / (paired ? b.size() : 1);
  const double by_time = table.rows() * 0x1p40 / std::max(products, 1.0);
  const double by_size = 0x1p26 / std::max<Index>(table.row_bytes(), 1);
  const double rows = std::min({by_size, std::max(by_time, 16.0), 1.0 * table.block_rows()});
  return std::bit_floor(static_cast<std::uint64_t>(std::max(rows, 1.0)));
}

}  // namespace

Reduce reduce_named(const std::string& name) {
  const auto* found = std::ranges::find(reduce_names, name);
  require<UsageError>(found != reduce_names.end(), "reduce is '", name, "', but must be one of ",
                      joined(reduce_names));
  return static_cast<Reduce>(found - reduce_names.begin());
}

void DistanceOptions::validate() const {
  const auto refuse = [](bool wrong, const char* why) { require<UsageError>(!wrong, why); };
  refuse(top < 0 || top > max_index, "top must be from 1 to 2^31 - 1, or 0 for every set");
  refuse(top > 0 && reduce == Reduce::none, "top ranks sets, so it needs a reduce other than none");
  refuse(top > 0 && paired, "top and paired exclude each other");
  refuse(indices && top == 0 && reduce != Reduce::none, "indices needs reduce none, or top");
  refuse(squared && reduce == Reduce::maxsim, "squared is for distances, not for maxsim");
  refuse(quantize && reduce == Reduce::maxsim, "quantize is for distances, not for maxsim");
}

NamedSets::NamedSets(const Dataset& data)
    : sets(data.features), source(data.source), names(data.names), extraction(data.extraction) {
  require(data.images.empty(), source, ": holds images, not descriptors; extract them first");
}

std::array<Index, 2> distances_shape(const FeatureSets& a, const FeatureSets& b,
                                     const DistanceOptions& options) {
  const Index rows = options.reduce == Reduce::none ? a.row_count() : a.size();
  if (options.paired) return {rows, 1};
  return {rows, options.top > 0 ? options.top : b.size()};
}

Distances distances(const NamedSets& a, const NamedSets& b, const DistanceOptions& options,
                    const Execution& execution) {
  return run_job(execution, [&](const Job& job) {
    return fill_matrices(compare(a, b, options, job), options.indices, job);
  });
}

double distances_into(const DistanceViews& out, const NamedSets& a, const NamedSets& b,
                      const DistanceOptions& options, const Execution& execution) {
  return run_job(execution, [&](const Job& job) {
    return fill_views(compare(a, b, options, job, out), out, options.indices, job);
  });
}

double write_distances(const DistanceFiles& files, const NamedSets& a, const NamedSets& b,
                       const DistanceOptions& options, const Execution& execution) {
  require<UsageError>(!options.indices || std::filesystem::weakly_canonical(files.values) !=
                                              std::filesystem::weakly_canonical(files.indices),
                      "the distances and the indices need a file each");
  return run_job(execution, [&](const Job& job) {
    const Comparison comparison = compare(a, b, options, job);
    const DistanceTable& table = comparison.table;
    check_fits(table, 1, job);
    const Index start = files.shard.first(table.rows());
    const Index end = files.shard.end(table.rows());
    std::vector shape{end - start};
    if (!options.paired) shape.push_back(table.columns());
    NpyWriter<float> values(files.values, shape);
    std::optional<NpyWriter<std::int32_t>> indices;
    if (options.indices) indices.emplace(files.indices, shape);

    const WorkDir kept(job, "distances", On::backend);
    const Digest whole = kept || files.shard ? digest_of(a, b, options, job) : Digest{};
    const Index step =
        kept ? kept_block_rows(table, a.sets, b.sets, options.paired) : table.block_rows();
    Stage stage(job, stage_name, end - start);
    for (Index first = start; first < end; first += step) {
      const Index count = std::min(step, end - first);
      Distances block{{count, table.columns()}, {indices ? count : 0, table.columns()}};
      const auto bytes = [](auto& matrix) {
        return std::as_writable_bytes(std::span(matrix.values));
      };
      const bool found =
          kept.fill(Digest::of(whole, first, count), {bytes(block.values), bytes(block.indices)},
                    [&] { table.fill({first, count}, {block.values, block.indices}, stage); });
      if (found) stage.advance(count);
      const Timed timed(job, "files", On::host);
      values.write(block.values.values);
      if (indices) indices->write(block.indices.values);
    }
    const Timed timed(job, "files", On::host);
    const auto mark = [&](const char* output) {
      Shard shard = files.shard;
      shard.depends_on(Settings{{output, whole.hex()}});
      return shard.mark(Shard::Format::npy);
    };
    if (indices) indices->commit(mark("indices"));
    values.commit(mark("values"));
    return comparison.error_bound;
  });
}

struct Gallery::State {
  std::shared_ptr<const Backend> backend;
  NamedSets side;
  std::optional<Levels> levels;
  double largest_error = 0;
  std::shared_ptr<const SetPacker> packer;

  Comparison compare(const NamedSets& given, DistanceOptions options, const Job& job,
                     const DistanceViews& out = {}) const {
    require<UsageError>(!backend->memory->is_host() ||
                            !gpu_holding(std::array<const void*, 3>{
                                given.sets.descriptors.data(), out.values.data, out.indices.data}),
                        "the gallery is on the CPU, but the queries or the table are on a GPU; "
                        "make it with that device");
    options.quantize = levels.has_value();
    options.validate();
    const NamedSets queries = checked(given, "queries", *backend, job);
    check_operands(queries, side, options);
    if (!levels) return {{job, queries.sets, packer, options, 1}, 0};
    const NamedSets floats(on_host(queries.sets, *backend), queries.source);
    const Quantized a = quantize(floats.sets, *levels, job);
    const double worst_rounding = levels->step * std::sqrt(a.sets.dimension) / 2;
    if (a.largest_error > 8 * worst_rounding) {
      std::vector<double> middle = levels->origin;
      for (double& value : middle) value += levels->step * 255 / 2;
      throw Error(text(
          outlier_in({&floats, 1}, middle), " puts a descriptor about ", a.largest_error,
          " outside the range of the gallery's 256 levels; build the gallery without quantize"));
    }
    return {{job, a.sets, packer, options, levels->step}, a.largest_error + largest_error};
  }
};

Gallery::Gallery(const NamedSets& sets, const Execution& execution, bool quantize) {
  run_job(execution, [&](const Job& job) {
    // A gallery is made for many searches, and cannot move once it is packed.
    constexpr double expected_queries = 1000;
    const SetCounts counts = SetCounts::of(sets.sets);
    job.expect(cost_of(counts.resized(expected_queries), counts, {.quantize = quantize}, false),
               {sets.sets.descriptors.data()});
    const std::shared_ptr<const Backend> backend = job.shared_backend();
    State state{backend, checked(sets, "gallery", *backend, job)};
    Quantized stored{state.side.sets};
    if (quantize && stored.sets.element != Element::uint8) {
      const NamedSets floats(on_host(stored.sets, *backend), state.side.source);
      state.levels = Levels::covering({&floats, 1}, job);
      if (state.levels) stored = relspace::quantize(floats.sets, *state.levels, job);
    }
    state.largest_error = stored.largest_error;
    state.packer = std::make_shared<SetPacker>(stored.sets, *backend, true);
    const Timed timed(job, "pack", On::backend);
    state.packer->pack({}, stored.sets.element);
    state_ = std::make_shared<State>(std::move(state));
  });
}

const FeatureSets& Gallery::sets() const { return state_->side.sets; }

Distances Gallery::search(const NamedSets& queries, const DistanceOptions& options,
                          const Execution& execution) const {
  return run_job(
      execution,
      [&](const Job& job) {
        return fill_matrices(state_->compare(queries, options, job), options.indices, job);
      },
      state_->backend);
}

double Gallery::search_into(const DistanceViews& out, const NamedSets& queries,
                            const DistanceOptions& options, const Execution& execution) const {
  return run_job(
      execution,
      [&](const Job& job) {
        return fill_views(state_->compare(queries, options, job, out), out, options.indices, job);
      },
      state_->backend);
}

}  // namespace relspace
