// Cuts a nearest-feature task into sweeps. A group of sets in the lanes meets one target set at a
// time; a meeting too large for the cache, or for one thread, is cut into cells and merged.
#include <limits>

#include "base/parallel.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/pruning.hpp"
#include "kernels/cpu/results.hpp"

namespace relspace::cpu {
namespace {

constexpr Index block_bytes = 400 << 10;  // Of lanes, which stay in L2 while rows pass.
constexpr Index block_lanes = 4096;       // At most; their minima stay in L1.
constexpr Index cell_steps = 1 << 21;     // Vector operations: a few hundred microseconds.
constexpr Index item_steps = 1 << 18;     // Short, so that a thread that wakes late gets its share.
constexpr Index crossed_lanes = 1024;     // Fewer do not repay the search for the rows' peaks.
constexpr Index encoded_rows = 2 * sweep_rows;

class Minima {
 public:
  MinimaView reset(Index count, bool tracking) {
    const Index stride = tracking ? round_up(count, 16) : 0;
    keys_.assign(2 * stride + count, std::numeric_limits<std::int32_t>::max());
    return {keys_.data(), keys_.data() + stride, keys_.data() + 2 * stride};
  }

 private:
  AlignedVector<std::int32_t> keys_;
};

// The order of merging does not matter.
void merge(const MinimaView& from, Index count, bool tracking, const MinimaView& to) {
  for (Index i = 0; tracking && i < count; ++i) {
    to.second[i] = std::min({to.second[i], from.second[i], std::max(to.best[i], from.best[i])});
    if (std::pair(from.best[i], from.index[i]) < std::pair(to.best[i], to.index[i])) {
      to.index[i] = from.index[i];
    }
  }
  for (Index i = 0; i < count; ++i) to.best[i] = std::min(to.best[i], from.best[i]);
}

struct Span {
  Index first = 0;
  Index count = 0;
  Index end() const { return first + count; }
};

// Puts `a` in the lanes. `backward` needs its sets aligned, so that a vector serves one set.
class Pass {
 public:
  Pass(const NearestTask& task, const Sweeper& sweeper)
      : task_(task),
        a_(sets_of(task.a)),
        b_(sets_of(task.b)),
        lanes_(a_.lanes(task.measure == Measure::dot)),
        encoding_(lanes_.encoding),
        width_(sweeper.width),
        backward_(task.backward.wanted()),
        refining_(needs_refining()),
        tracking_(refining_ || task.forward.indices.data || task.backward.indices.data),
        sweeper_(sweeper),
        pruner_(task, sweeper, tracking_),
        block_vectors_(
            round_up(std::clamp<Index>(block_bytes / 4 / encoding_.depth, 1, block_lanes),
                     4 * width_) /
            width_),
        default_method_(method(encoding_.crossed && !encoding_.integers())) {
    for (Index query = 0; query < task.a.count && !row_peaks_; ++query) {
      if (!crosses_itself(query)) continue;
      row_peaks_ = &b_.peaks();
      crossed_bytes_ = method(true);
    }
  }

  void run() const {
    const std::vector<Span> groups = make_groups();
    const Index targets = task_.paired ? 1 : task_.b.count;
    const Index steps =
        vectors_of({0, task_.a.count}).count * encoding_.depth * task_.b.row_count();
    // Runs of targets: long, so that a group stays in the cache, yet enough for every thread.
    const Index items = std::clamp<Index>(steps / item_steps, 1, 32 * thread_count());
    const Index run = divide_up(targets, divide_up(items, std::ssize(groups)));
    const Index runs = divide_up(targets, run);
    parallel_for(std::ssize(groups) * runs, [&](Index item) {
      const Span group = groups[item / runs];
      const Index first = task_.paired ? group.first : item % runs * run;
      const Index count = std::min(run, targets - item % runs * run);
      Scratch scratch;
      for (Index target = first; target < first + count; ++target) meet(group, target, scratch);
    });
  }

 private:
  struct Scratch {
    Minima of_lanes;
    Minima of_rows;
    std::vector<float> row_norms;
    std::vector<float> values;
  };

  // A sweep, and the terms that go with it.
  struct Method {
    SweepFunction sweep;
    const std::int32_t* lane_terms;
    const std::int32_t* row_terms = nullptr;  // Those of floats come as the rows are encoded.
  };

  // Vectors of `a` against rows of `b`.
  struct Cell {
    Method method;
    Span vectors;
    Span rows;
    Index first_lane = 0;  // What the first lane and the first row are within their sets.
    Index first_row = 0;
    MinimaView of_lanes;
    MinimaView of_rows;
    float* row_norms = nullptr;
  };

  bool needs_refining() const {
    if (encoding_.integers()) return false;
    if (encoding_.dot) return encoding_.depth > 2048;  // One chain of sums would lose too much.
    return !encoding_.centre.empty() || a_.may_underflow() || b_.may_underflow();
  }

  Span vectors_of(Span group) const {
    const Index first = a_.first_lane(task_.a.first + group.first) / width_;
    return {first, divide_up(a_.first_lane(task_.a.first + group.end()), width_) - first};
  }

  // Whether the bytes of a set are small enough to be crossed with others like them.
  bool crosses_itself(Index query) const {
    if (!encoding_.crossed || !encoding_.integers() || !a_.aligned()) return false;
    const Index set = task_.a.first + query;
    return task_.a.row_count() >= crossed_lanes && a_.peaks().fit(set, a_.peaks(), set);
  }

  Method method(bool crossed) const {
    const SweepFunction sweep = sweeper_.function(encoding_.form, tracking_, crossed);
    if (!encoding_.integers()) return {sweep, lanes_.terms.data()};
    if (crossed) return {sweep, lanes_.crossed_terms.data(), b_.crossed_row_terms().data()};
    return {sweep, lanes_.terms.data(), b_.row_terms(encoding_.dot).data()};
  }

  const Method& method_for(Span group, Index set) const {
    const bool fits = row_peaks_ && group.count == 1 &&
                      a_.peaks().fit(task_.a.first + group.first, *row_peaks_, set);
    return fits ? crossed_bytes_ : default_method_;
  }

  std::vector<Span> make_groups() const {
    Index largest = 0;
    for (Index set = 0; set < task_.b.count; ++set) {
      largest = std::max(largest, b_.source.row_count(task_.b.first + set));
    }
    // In company, a set would have to share its neighbours' peaks, and could not be pruned.
    const auto alone = [&](Index set) {
      return backward_ || task_.paired || crosses_itself(set) ||
             pruner_.may_pay(a_.source.row_count(task_.a.first + set), largest);
    };
    std::vector<Span> groups;
    for (Index set = 0; set < task_.a.count; ++set) {
      if (groups.empty() || alone(set) || alone(set - 1) ||
          vectors_of({groups.back().first, groups.back().count + 1}).count > block_vectors_) {
        groups.push_back({set, 0});
      }
      ++groups.back().count;
    }
    return groups;
  }

  void sweep_cell(const Cell& cell) const {
    const Method& method = cell.method;
    const Index depth = encoding_.depth;
    const bool in_place = encoding_.in_place(b_.source);
    const Index step = in_place ? cell.rows.count : encoded_rows;
    thread_local AlignedVector<std::int32_t> words;
    words.resize(encoded_rows * depth);
    std::array<float, encoded_rows> norms{};
    std::array<std::int32_t, encoded_rows> encoded_terms{};
    for (Index done = 0; done < cell.rows.count; done += step) {
      const Index row = cell.rows.first + done;
      const Index count = std::min(step, cell.rows.count - done);
      const std::byte* rows = b_.source.descriptors.data() + row * b_.source.row_bytes();
      const std::byte* upcoming = rows + encoded_rows * b_.source.row_bytes();
      const std::int32_t* terms = method.row_terms ? method.row_terms + row : nullptr;
      if (!in_place) {
        encoding_.encode(b_.source, row, count, words.data(), norms.data(), encoded_terms.data());
        rows = reinterpret_cast<const std::byte*>(words.data());
      }
      if (!encoding_.centre.empty()) {
        terms = encoded_terms.data();
        if (cell.row_norms) std::copy_n(norms.data(), count, cell.row_norms + done);
      }
      const Index lane = cell.vectors.first * width_;
      method.sweep({depth, encoding_.dot ? 0 : 1, &lanes_.words[lane * depth],
                    method.lane_terms + lane, cell.vectors.count, cell.first_lane, rows, terms,
                    count, cell.first_row + done, upcoming, b_.source.row_bytes(), cell.of_lanes,
                    cell.of_rows.from(done)});
    }
  }

  void sweep_in_cells(const Cell& whole) const {
    const Index blocks = divide_up(whole.vectors.count, block_vectors_);
    const Index vectors =
        std::min(round_up(divide_up(whole.vectors.count, blocks), 4), whole.vectors.count);
    const Index rows = round_up(std::max<Index>(cell_steps / (vectors * encoding_.depth), 480), 12);
    const Index down = divide_up(whole.rows.count, rows);
    if (blocks * down == 1) return sweep_cell(whole);
    std::mutex merging;
    parallel_for(divide_up(whole.vectors.count, vectors) * down, [&](Index i) {
      const Index vector = i / down * vectors;
      const Index row = i % down * rows;
      Cell cell{whole.method,
                {whole.vectors.first + vector, std::min(vectors, whole.vectors.count - vector)},
                {whole.rows.first + row, std::min(rows, whole.rows.count - row)},
                vector * width_,
                row};
      const Index lanes = cell.vectors.count * width_;
      Scratch own;
      cell.of_lanes = own.of_lanes.reset(lanes, tracking_);
      if (backward_) cell.of_rows = own.of_rows.reset(cell.rows.count, tracking_);
      if (whole.row_norms && vector == 0) cell.row_norms = whole.row_norms + row;
      sweep_cell(cell);
      if (task_.checkpoint) task_.checkpoint();
      const std::scoped_lock lock(merging);
      merge(cell.of_lanes, lanes, tracking_, whole.of_lanes.from(cell.first_lane));
      if (backward_) merge(cell.of_rows, cell.rows.count, tracking_, whole.of_rows.from(row));
    });
  }

  // Sets are numbered within the task's ranges.
  void meet(Span group, Index target, Scratch& scratch) const {
    const Index set = task_.b.first + target;
    Cell whole{method_for(group, set),
               vectors_of(group),
               {b_.source.offsets[set], b_.source.row_count(set)}};
    const Index lanes = whole.vectors.count * width_;
    scratch.values.resize(std::max(lanes, backward_ ? whole.rows.count : 0));
    if (lanes > 0 && whole.rows.count > 0) {
      whole.of_lanes = scratch.of_lanes.reset(lanes, tracking_);
      if (backward_) whole.of_rows = scratch.of_rows.reset(whole.rows.count, tracking_);
      if (!encoding_.centre.empty()) {
        scratch.row_norms.resize(whole.rows.count);
        whole.row_norms = scratch.row_norms.data();
      }
      if (group.count > 1 ||
          !pruner_.search(task_.a.first + group.first, set, whole.of_lanes, whole.of_rows)) {
        sweep_in_cells(whole);
      }
      const std::int32_t* terms = whole.method.lane_terms + whole.vectors.first * width_;
      decode_keys(encoding_, task_.measure, whole.of_lanes.best, terms, lanes,
                  scratch.values.data());
    }
    // Sets that share vectors lie end to end, so only a fold must tell them apart.
    const Index step = a_.aligned() || task_.forward.folded.data ? 1 : group.count;
    for (Index query = group.first; query < group.end(); query += step) {
      finish_sets({query, step}, target, whole, scratch.values.data());
    }
  }

  void finish_sets(Span queries, Index target, const Cell& whole, float* values) const {
    const Index query = queries.first;
    const Index set = task_.a.first + query;
    const Index lane = a_.first_lane(set);
    const SetRows a{a_.source, a_.source.offsets[set],
                    SetRange{&a_, set, queries.count}.row_count(), lanes_.norms.data() + lane};
    const SetRows b{b_.source, whole.rows.first, whole.rows.count, whole.row_norms};
    const Index skipped = lane - whole.vectors.first * width_;
    finish({task_.forward, query, a.first - task_.a.first_row(), task_.paired ? 0 : target}, a, b,
           whole.of_lanes.from(skipped), values + skipped);
    if (!backward_) return;
    if (a.count > 0)
      decode_keys(encoding_, task_.measure, whole.of_rows.best, nullptr, b.count, values);
    finish({task_.backward, target, b.first - task_.b.first_row(), task_.paired ? 0 : query}, b, a,
           whole.of_rows, values);
  }

  void finish(const Place& place, const SetRows& queries, const SetRows& target,
              const MinimaView& minima, float* values) const {
    if (queries.count == 0 || target.count == 0) {
      return write_nothing_found(place, queries.count, task_.measure);
    }
    if (refining_)
      refine(encoding_, task_.measure, queries, target, minima, values, task_.checkpoint);
    write_results(place, {values, values + queries.count}, minima.index, a_.source.element);
  }

  const NearestTask& task_;
  const CpuSets& a_;
  const CpuSets& b_;
  const Lanes& lanes_;
  const Encoding& encoding_;
  Index width_;
  bool backward_;
  bool refining_;
  bool tracking_;
  const Sweeper& sweeper_;
  Pruner pruner_;
  Index block_vectors_;
  Method default_method_;
  Method crossed_bytes_{};
  const Peaks* row_peaks_ = nullptr;  // Null if no bytes are crossed.
};

NearestTask reversed(NearestTask task) {
  std::swap(task.a, task.b);
  std::swap(task.forward, task.backward);
  return task;
}

NearestTask forward_only(NearestTask task) {
  task.backward = {};
  return task;
}

class Nearest : public NearestKernels {
 public:
  explicit Nearest(Isa isa) : sweeper_(sweeper_for(isa)) {}

  std::unique_ptr<PackedSets> pack(const FeatureSets& sets) const override {
    return std::make_unique<CpuSets>(sets, sweeper_);
  }

  void nearest(const NearestTask& task) const override {
    if (task.a.count == 0 || task.b.count == 0) return;
    if (task.forward.wanted() && task.backward.wanted()) {
      if (sets_of(task.a).aligned()) return run(task);
      if (sets_of(task.b).aligned()) return run(reversed(task));
    }
    if (task.forward.wanted()) run(forward_only(task));
    if (task.backward.wanted()) run(forward_only(reversed(task)));
  }

 private:
  void run(const NearestTask& task) const { Pass(task, sweeper_).run(); }

  Sweeper sweeper_;
};

}  // namespace

std::unique_ptr<NearestKernels> make_nearest(Isa isa) { return std::make_unique<Nearest>(isa); }

}  // namespace relspace::cpu
