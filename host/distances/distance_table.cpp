#include "host/distances/distance_table.hpp"

#include <chrono>

#include "host/distances/best_sets.hpp"
#include "host/distances/large_sets.hpp"

namespace relspace {
namespace {

// Runs from set `first` on, each of at most `max_sets` sets and, but for a single set, `max_rows`.
std::vector<Span> runs_of(const Array<Index>& offsets, Index first, Index max_sets,
                          Index max_rows) {
  std::vector<Span> runs;
  while (first < offsets.size() - 1) {
    const Index* start = &offsets[first];
    const Index fitting = std::upper_bound(start, offsets.end(), *start + max_rows) - start - 1;
    runs.push_back({first, std::clamp<Index>(fitting, 1, max_sets)});
    first = runs.back().end();
  }
  return runs;
}

template <class T>
MatrixView<T> part_of(MatrixView<T> view, Span rows, Span columns) {
  if (view.data == nullptr) return {};
  return view.row_range(rows.first, rows.count).column_range(columns.first, columns.count);
}

template <class T>
void copy_rows(const Memory& memory, const Matrix<T>& from, MatrixView<T> to) {
  const Index step = to.row_stride == to.columns ? from.rows : 1;
  for (Index i = 0; i < from.rows; i += step) {
    memory.copy(&to(i, 0), &from(i, 0), step * from.columns * Index{sizeof(T)});
  }
}

Fold fold_of(Reduce reduce) {
  if (reduce == Reduce::maxsim) return Fold::sum;
  return reduce == Reduce::max || reduce == Reduce::hausdorff ? Fold::max : Fold::mean;
}

Measure measure_of(const DistanceOptions& options) {
  if (options.reduce == Reduce::maxsim) return Measure::dot;
  return options.squared ? Measure::squared_distance : Measure::distance;
}

// Lets the caller cancel within one long kernel call, without calling it too often.
void look_up_now_and_then(Stage& stage) {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point next;
  if (Clock::now() < next) return;
  next = Clock::now() + std::chrono::milliseconds(50);
  stage.advance(0);
}

}  // namespace

FeatureSets on_host(FeatureSets sets, const Backend& backend) {
  if (!backend.memory->on_device(sets.descriptors.data())) return sets;
  std::vector<std::byte> bytes(sets.descriptors.size());
  backend.memory->copy(bytes.data(), sets.descriptors.data(), sets.descriptors.size());
  sets.descriptors = std::move(bytes);
  return sets;
}

SetPacker::Packed SetPacker::pack(Span sets, Element element) const {
  const auto packed = [&](const FeatureSets& some) -> std::shared_ptr<const PackedSets> {
    return backend_.nearest->pack(
        element == some.element ? some : on_host(some, backend_).converted(element));
  };
  if (!keep_) {
    const auto owner = packed(sets_.slice(sets.first, sets.count));
    return {owner, {owner.get()}};
  }
  const std::scoped_lock lock(mutex_);
  auto& owner = kept_[element];
  if (!owner) owner = packed(sets_);
  return {owner, {owner.get(), sets.first, sets.count}};
}

Element common_element(Element a, Element b) {
  if (a == b) return a;
  return a == Element::float64 || b == Element::float64 ? Element::float64 : Element::float32;
}

Index packed_row_bytes(const FeatureSets& sets, Element element) {
  const Index widened = element == sets.element ? 0 : size_of(element);
  return sets.dimension * (widened + (element == Element::uint8 ? 3 : 5)) + 32;
}

bool same_sets(const FeatureSets& a, const FeatureSets& b) {
  return a.descriptors.data() == b.descriptors.data() && a.element == b.element &&
         a.dimension == b.dimension && std::ranges::equal(a.offsets, b.offsets);
}

// One call of fill(). Query sets are numbered from the block's first.
class DistanceTable::Filling {
 public:
  Filling(const DistanceTable& table, Span rows, const DistanceViews& out, Stage& stage)
      : job_(table.job_),
        options_(table.options_),
        b_(*table.b_),
        a_(table.queries_for(rows), b_.backend(), false),
        first_set_(table.sets_for(rows).first),
        out_(out),
        stage_(stage),
        element_(common_element(a_.sets().element, b_.sets().element)),
        mirrored_(!options_.paired && same_sets(a_.sets(), b_.sets())),
        max_sets_(std::clamp<Index>(std::sqrt(table.job_.memory() / 128), 1, 1024)),
        max_a_rows_(table.job_.memory() / 8 / packed_row_bytes(a_.sets(), element_)),
        max_b_rows_(b_.keeps() ? b_.sets().row_count()
                               : table.job_.memory() / 8 / packed_row_bytes(b_.sets(), element_)),
        // A tile takes a fraction of a second, so that progress shows.
        max_pairs_((Index{1} << (b_.backend().memory->is_host() ? 35 : 42)) /
                   (a_.sets().dimension + 8)),
        best_(options_.top > 0 ? rows.count : 0, options_.top, options_.reduce == Reduce::maxsim) {}

  void run() && {
    const Timed timed(job_, "distances", On::backend);
    for (const Span queries : query_runs()) {
      const Run run = run_of(mirrored_ ? b_ : a_, queries);
      if (options_.paired) {
        tile(queries, run, {0, 1}, run_of(b_, {first_set_ + queries.first, queries.count}), false);
      } else {
        fill_row_of_tiles(queries, run);
      }
      stage_.advance(table_rows(queries).count);
    }
    const Timed sorting(job_, "reduce", On::host);
    std::move(best_).write(out_);
  }

 private:
  struct Run {
    FeatureSets sets;
    SetPacker::Packed packed;  // Empty for a set that is too large.
  };

  Run run_of(const SetPacker& packer, Span span) const {
    Run run{packer.sets().slice(span.first, span.count), {nullptr, {nullptr, 0, 0}}};
    const Index bytes = run.sets.row_count() * packed_row_bytes(run.sets, element_);
    // A GPU packs into its own memory, which the job's limit is not about.
    const bool too_large = span.count == 1 && bytes > job_.memory() / 4 && !packer.keeps() &&
                           packer.backend().memory->is_host();
    if (!too_large) run.packed = packer.pack(span, element_);
    return run;
  }

  Index piece_rows() const {
    const Index row_bytes =
        std::max(packed_row_bytes(a_.sets(), element_), packed_row_bytes(b_.sets(), element_));
    return std::max<Index>(job_.memory() / 8 / row_bytes, 1);
  }

  void search(const Run& a, const Run& b, const NearestTask& task) const {
    const NearestKernels& kernels = *b_.backend().nearest;
    if (a.packed.owner && b.packed.owner) return kernels.nearest(task);
    constexpr Index result_bytes = 8;
    const PiecewiseSearch pieces{
        kernels,        element_, task.measure, piece_rows(), job_.memory() / 8 / result_bytes,
        task.checkpoint};
    pieces.run(a.sets, b.sets, task.forward);
    pieces.run(b.sets, a.sets, task.backward);
  }

  std::vector<Span> query_runs() const {
    const FeatureSets& a = a_.sets();
    if (options_.paired) {
      std::vector<Index> both(a.offsets.begin(), a.offsets.end());
      for (Index set = 0; set <= a.size(); ++set) both[set] += b_.sets().offsets[first_set_ + set];
      const Index rows = std::min(max_a_rows_, b_.keeps() ? max_a_rows_ : max_b_rows_);
      return runs_of(both, 0, a.size(), std::min(rows, max_pairs_ >> 10));
    }
    Index rows = std::max<Index>(max_pairs_ / (b_.sets().row_count() + 1), 4096);
    // Tiles on the diagonal gain nothing from symmetry, so they are kept small.
    if (mirrored_) rows = std::min(rows, std::max<Index>(a.row_count() / 16, 1024));
    return runs_of(a.offsets, 0, max_sets_, std::min(rows, max_a_rows_));
  }

  void fill_row_of_tiles(Span queries, const Run& run) {
    if (mirrored_) tile(queries, run, queries, run, false);
    const Index rows = run.packed.owner
                           ? std::min(max_b_rows_, max_pairs_ / (run.sets.row_count() + 1))
                           : piece_rows();
    for (const Span targets : runs_of(b_.sets().offsets, mirrored_ ? queries.end() : 0,
                                      max_sets_ * max_sets_ / queries.count, rows)) {
      tile(queries, run, targets, run_of(b_, targets), mirrored_);
      stage_.advance(0);
    }
  }

  Span table_rows(Span sets) const {
    if (options_.reduce != Reduce::none) return sets;
    const Array<Index>& offsets = a_.sets().offsets;
    return {offsets[sets.first], offsets[sets.end()] - offsets[sets.first]};
  }

  NearestOutput in_table(Span sets, Span columns) const {
    const auto values = part_of(out_.values, table_rows(sets), columns);
    if (options_.reduce != Reduce::none) return folded_into(values);
    return {values, part_of(out_.indices, table_rows(sets), columns)};
  }
  NearestOutput folded_into(MatrixView<float> view) const {
    return {.folded = view, .fold = fold_of(options_.reduce)};
  }

  // With `mirror`, the same products also give the tile across the diagonal.
  void tile(Span rows, const Run& a, Span columns, const Run& b, bool mirror) {
    const bool combined = two_way(options_.reduce);
    const bool direct = !combined && options_.top == 0;
    NearestTask task{a.packed.range, b.packed.range, measure_of(options_), options_.paired};
    task.checkpoint = [this] { look_up_now_and_then(stage_); };
    if (direct) {
      task.forward = in_table(rows, columns);
      if (mirror) task.backward = in_table(columns, rows);
      return search(a, b, task);
    }
    Matrix<float> there(rows.count, columns.count);
    Matrix<float> back(combined || mirror ? rows.count : 0, columns.count);
    task.forward = folded_into(there);
    if (!back.empty()) {
      task.backward = folded_into(options_.paired ? back.view() : back.view().transposed());
    }
    search(a, b, task);
    const Timed timed(job_, "reduce", On::host);
    for (size_t i = 0; combined && i < there.values.size(); ++i) {
      float& value = there.values[i];
      value = options_.reduce == Reduce::chamfer ? value + back.values[i]
                                                 : std::max(value, back.values[i]);
    }
    deliver(rows, columns, there);
    if (mirror) deliver(columns, rows, (combined ? there : back).view().transposed());
  }

  void deliver(Span rows, Span columns, MatrixView<const float> tile) {
    if (options_.top > 0) return best_.offer(rows.first, columns.first, tile);
    const auto to = part_of(out_.values, rows, columns);
    for (Index i = 0; i < tile.rows; ++i) {
      for (Index j = 0; j < tile.columns; ++j) to(i, j) = tile(i, j);
    }
  }

  const Job& job_;
  const DistanceOptions& options_;
  const SetPacker& b_;
  SetPacker a_;
  Index first_set_;
  DistanceViews out_;
  Stage& stage_;
  Element element_;
  bool mirrored_;
  Index max_sets_;
  Index max_a_rows_;
  Index max_b_rows_;
  Index max_pairs_;
  BestSets best_;
};

DistanceTable::DistanceTable(const Job& job, FeatureSets a, std::shared_ptr<const SetPacker> b,
                             const DistanceOptions& options, double unit)
    : job_(job),
      a_(std::move(a)),
      b_(std::move(b)),
      options_(options),
      unit_(options.squared ? unit * unit : unit),
      shape_(distances_shape(a_, b_->sets(), options)) {}

Index DistanceTable::row_bytes() const {
  return columns() * (options_.indices ? 8 : 4) + (options_.top > 0 ? 16 * columns() + 64 : 0);
}

Index DistanceTable::block_rows() const {
  // A block of unreduced rows may be a part of one huge set, which is then packed in these parts.
  const Element element = common_element(a_.element, b_->sets().element);
  const Index packed = options_.reduce == Reduce::none ? packed_row_bytes(a_, element) : 1;
  return std::max<Index>(1, job_.memory() / 4 / (row_bytes() + packed));
}

Span DistanceTable::sets_for(Span rows) const {
  if (options_.reduce != Reduce::none) return rows;
  if (rows.count == a_.row_count()) return {0, a_.size()};
  const auto set_of = [&](Index row) {
    return std::ranges::upper_bound(a_.offsets, row) - a_.offsets.begin() - 1;
  };
  return {set_of(rows.first), set_of(rows.end() - 1) + 1 - set_of(rows.first)};
}

// Unreduced rows are independent, so a block may begin and end within a set.
FeatureSets DistanceTable::queries_for(Span rows) const {
  const Span sets = sets_for(rows);
  if (options_.reduce != Reduce::none) return a_.slice(sets.first, sets.count);
  std::vector<Index> offsets;
  for (Index set = sets.first; set <= sets.end(); ++set) {
    offsets.push_back(std::clamp<Index>(a_.offsets[set] - rows.first, 0, rows.count));
  }
  return {a_.element, a_.dimension,
          a_.descriptors.slice(rows.first * a_.row_bytes(), rows.count * a_.row_bytes()), offsets};
}

void DistanceTable::fill(Span rows, const DistanceViews& out, Stage& stage) const {
  if (rows.count == 0 || columns() == 0) return stage.advance(rows.count);
  const Memory& memory = *b_->backend().memory;
  const bool host_finishes = two_way(options_.reduce) || options_.top > 0 || unit_ != 1;
  if (host_finishes && (memory.on_device(out.values.data) || memory.on_device(out.indices.data))) {
    Matrix<float> values(rows.count, columns());
    Matrix<std::int32_t> indices(options_.indices ? rows.count : 0, columns());
    fill(rows, {values, indices}, stage);
    copy_rows(memory, values, out.values);
    return copy_rows(memory, indices, out.indices);
  }
  Filling(*this, rows, out, stage).run();
  for (Index i = 0; unit_ != 1 && i < rows.count; ++i) {
    for (float& value : out.values.row(i)) value = static_cast<float>(value * unit_);
  }
}

}  // namespace relspace
