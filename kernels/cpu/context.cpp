// Context sums are a product of weights and values in which the weights are made a tile at a time.
// A tile is a few centres that lie close together, so most points fall in the same part for all
// of them. Each part then visits only the points that weigh anything in it, and three parts cost
// little more than one.
#include <algorithm>
#include <array>
#include <cmath>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/centres.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/context.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/decay-inl.hpp"
#include "kernels/cpu/dispatch.hpp"

HWY_BEFORE_NAMESPACE();
namespace relspace::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<float, 16> floats;
constexpr hn::RebindToSigned<decltype(floats)> integers;
constexpr Index lanes = hn::MaxLanes(floats);
constexpr Index tile = lanes == 16 ? 6 : 4;    // Centres.
constexpr Index widest = lanes == 16 ? 4 : 3;  // Vectors of sums for each, as registers allow.
constexpr Index block = 256;                   // Points. Short sums also round less.

struct Place {
  float x;
  float y;
};

// Some consecutive points of a set.
struct Block {
  Index count = 0;
  std::array<float, block> x{};
  std::array<float, block> y{};
  MatrixView<float> values;  // Rows are whole, aligned vectors.
};

// The weights of a block's points in one part of a tile.
struct Weights {
  alignas(64) float of[tile][block];
  std::int32_t points[block + lanes];  // Those with a weight above 0 for some centre.
  Index count;
};

// Three short loops, since one long chain of operations would leave the core waiting.
template <int parts>
void weigh(const ContextTask& task, const Block& points, const Place* centres, Weights* weights) {
  const auto offset = [&](const std::array<float, block>& along, Index j, float centre)
                          HWY_ATTR { return Sub(LoadU(floats, &along[j]), Set(floats, centre)); };
  const Index count = points.count;
  const auto alpha = Set(floats, task.alpha);
  const bool squared = task.squared;
  for (Index c = 0; c < tile; ++c) {
    const auto [x, y] = centres[c];
    float* whole = weights[0].of[c];
    for (Index j = 0; j < count; j += lanes) {
      const auto dx = offset(points.x, j, x);
      const auto dy = offset(points.y, j, y);
      const auto square = MulAdd(dx, dx, Mul(dy, dy));
      Store(Mul(squared ? square : Sqrt(square), alpha), floats, whole + j);
    }
  }
  for (Index j = 0; j < count; j += lanes) {
#pragma GCC unroll 6
    for (auto& whole : weights[0].of)
      Store(decay(floats, Load(floats, whole + j)), floats, whole + j);
  }
  Index found[parts] = {};
  for (Index j = 0; j < count; j += lanes) {
    hn::Vec<decltype(floats)> largest[parts];
    for (auto& weight : largest) weight = Zero(floats);
#pragma GCC unroll 6
    for (Index c = 0; c < tile; ++c) {
      const auto dx = Abs(offset(points.x, j, centres[c].x));
      const auto dy = offset(points.y, j, centres[c].y);
      const auto weight = Load(floats, &weights[0].of[c][j]);
      const hn::Vec<decltype(floats)> split[] = {
          parts == 1 ? weight : IfThenElseZero(Le(Abs(dy), dx), weight),
          IfThenElseZero(Gt(Neg(dy), dx), weight), IfThenElseZero(Gt(dy, dx), weight)};
      for (int part = 0; part < parts; ++part) {
        Store(split[part], floats, &weights[part].of[c][j]);
        largest[part] = Max(largest[part], split[part]);
      }
    }
    for (int part = 0; part < parts; ++part) {
      const auto wanted = And(Gt(largest[part], Zero(floats)), FirstN(floats, count - j));
      // CompressStore is far slower on AMD's cores.
      StoreU(Compress(Iota(integers, j), RebindMask(integers, wanted)), integers,
             weights[part].points + found[part]);
      found[part] += CountTrue(floats, wanted);
    }
  }
  for (int part = 0; part < parts; ++part) weights[part].count = found[part];
}

// sums += weights x values, for the columns from `first` on.
template <Index vectors = widest>
void add_weighted(const Weights& weights, MatrixView<const float> values, MatrixView<float> sums,
                  Index first = 0) {
  for (; first + vectors * lanes <= values.columns; first += vectors * lanes) {
    hn::Vec<decltype(floats)> added[tile][vectors];
#pragma GCC unroll 24
    for (Index i = 0; i < tile * vectors; ++i) added[i / vectors][i % vectors] = Zero(floats);
    for (Index n = 0; n < weights.count; ++n) {
      const Index j = weights.points[n];
      const float* row = values.data + j * values.row_stride + first;
#pragma GCC unroll 24
      for (Index i = 0; i < tile * vectors; ++i) {
        const Index c = i / vectors;
        const Index v = i % vectors;
        added[c][v] =
            MulAdd(Set(floats, weights.of[c][j]), Load(floats, row + v * lanes), added[c][v]);
      }
    }
#pragma GCC unroll 24
    for (Index i = 0; i < tile * vectors; ++i) {
      float* sum = &sums(i / vectors, 0) + first + i % vectors * lanes;
      Store(Add(Load(floats, sum), added[i / vectors][i % vectors]), floats, sum);
    }
  }
  if constexpr (vectors > 1) add_weighted<vectors - 1>(weights, values, sums, first);
}

// Zeros, in rows of whole aligned vectors.
struct Padded {
  std::vector<Centres::Line> lines;
  MatrixView<float> view;

  Padded(Index rows, Index columns) {
    const Index width = hwy::RoundUpTo(columns, lanes);
    lines.resize(hwy::DivCeil(rows * width, Centres::Line::width) + 1);
    view = {reinterpret_cast<float*>(lines.data()), rows, width};
  }
};

// Writes the sums of `centres`, which are places in task.centres and belong to one set.
void sum_contexts(const ContextTask& task, std::span<const Index> centres) {
  // Centres in one place share their sums, as a keypoint's several orientations do.
  std::vector<Place> places;
  std::vector<Index> place_of;
  for (const Index centre : centres) {
    const Place place{task.positions(task.centres[centre], 0),
                      task.positions(task.centres[centre], 1)};
    if (places.empty() || places.back().x != place.x || places.back().y != place.y)
      places.push_back(place);
    place_of.push_back(std::ssize(places) - 1);
  }
  const Index padded = hwy::RoundUpTo(places.size(), tile);
  places.resize(padded, places.back());
  const auto set_end = std::ranges::upper_bound(task.offsets, task.centres[centres[0]]);
  const Index columns = task.values.columns;

  const Padded sums(task.parts * padded, columns);
  const Padded values(block, columns);
  Block points{.values = values.view};
  Weights weights[3];
  for (Index first = *(set_end - 1); first < *set_end; first += block) {
    points.count = std::min(block, *set_end - first);
    for (Index j = 0; j < points.count; ++j) {
      points.x[j] = task.positions(first + j, 0);
      points.y[j] = task.positions(first + j, 1);
      std::copy_n(task.values.row(first + j).data(), columns, points.values.row(j).data());
    }
    for (Index c = 0; c < padded; c += tile) {
      (task.parts == 1 ? weigh<1> : weigh<3>)(task, points, &places[c], weights);
      for (int part = 0; part < task.parts; ++part) {
        add_weighted(weights[part], points.values, sums.view.row_range(part * padded + c, tile));
      }
    }
  }

  for (int part = 0; part < task.parts; ++part) {
    const float own_weight = part == 0 ? 0 : 1;  // The centre was summed with the first part.
    for (Index c = 0; c < std::ssize(centres); ++c) {
      const auto own = task.values.row(task.centres[centres[c]]);
      const auto sum = sums.view.row(part * padded + place_of[c]);
      const auto out = task.sums.row(part * std::ssize(task.centres) + centres[c]);
      for (Index k = 0; k < columns; ++k) out[k] = sum[k] + own_weight * own[k];
    }
  }
}

}  // namespace
}  // namespace relspace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relspace::cpu {
namespace {

constexpr Index rows_per_task = 512;

// Orders one set's centres along horizontal strips. Only the speed depends on the order.
void bring_neighbours_together(const ContextTask& task, std::span<Index> centres) {
  struct Entry {
    float x;
    float y;
    Index centre;
  };
  std::vector<Entry> entries;
  entries.reserve(centres.size());
  for (const Index centre : centres) {
    const auto position = task.positions.row(task.centres[centre]);
    entries.push_back({position[0], position[1], centre});
  }
  std::ranges::sort(entries, {}, &Entry::y);
  const auto strip = static_cast<size_t>(std::sqrt(5 * centres.size()));
  for (size_t first = 0; first < entries.size(); first += strip) {
    const auto some = std::span(entries).subspan(first, std::min(strip, entries.size() - first));
    std::ranges::sort(some, {}, &Entry::x);
  }
  std::ranges::transform(entries, centres.begin(), &Entry::centre);
}

class Context : public ContextKernels {
 public:
  explicit Context(Isa isa) : isa_(isa) {}

  void gibbs(MatrixView<const float> points, MatrixView<const float> prototypes, float lambda,
             MatrixView<float> out) const override {
    const Centres table(isa_, prototypes);
    parallel_blocks(points.rows, rows_per_task, [&](Index first, Index count) {
      table.gibbs(points.row_range(first, count), lambda, out.row_range(first, count));
    });
  }

  void context_sums(const ContextTask& task) const override {
    std::vector<Index> order = first_indices(std::ssize(task.centres));
    const auto from_row = [&](Index row) {
      return order.begin() + (std::ranges::lower_bound(task.centres, row) - task.centres.begin());
    };
    parallel_for(std::ssize(task.offsets) - 1, [&](Index set) {
      const std::span centres(from_row(task.offsets[set]), from_row(task.offsets[set + 1]));
      if (task.parts > 1) bring_neighbours_together(task, centres);
      parallel_blocks(std::ssize(centres), rows_per_task / 2, [&](Index first, Index count) {
        RELSPACE_FOR_ISA(isa_, sum_contexts)(task, centres.subspan(first, count));
      });
    });
  }

 private:
  Isa isa_;
};

}  // namespace

std::unique_ptr<ContextKernels> make_context(Isa isa) { return std::make_unique<Context>(isa); }

}  // namespace relspace::cpu
#endif
