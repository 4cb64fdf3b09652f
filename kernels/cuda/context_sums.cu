// Context sums as a product of weights and values on the tensor cores. A block has up to 128
// centres of one set and a panel of columns. Each weight is made in the register that the product
// reads.
#include <algorithm>

#include "kernels/cuda/context.hpp"
#include "kernels/cuda/panel.cuh"
#include "kernels/cuda/staging.hpp"

namespace relspace::cuda {
namespace {

// Sums are added to the output after this many steps, so that their error grows slowly with a set.
constexpr int steps_in_sum = 64;
// One launch takes this many steps of a set.
constexpr int steps_in_launch = 16 * steps_in_sum;

// Consecutive points of one set.
struct Points {
  Index first;
  int count;
};

struct Group {
  Index first_centre;
  int centre_count;
  Points set;
  Index first_step;  // The set's, among the prepared values.
};

struct Position {
  float x;
  float y;
};

// The positions of the four points that a lane weights in a step.
struct alignas(16) FourPositions {
  Position at[4];
};
constexpr int fours_in_step = step_terms / 4;

// What rounding took from |a - b|, by Knuth's two-sum.
__device__ __forceinline__ float lost_from_gap(float a, float b) {
  const float gap = a - b;
  const float a_again = gap + b;
  const float lost = (a - a_again) - (b - (a_again - gap));
  return gap < 0 ? -lost : lost;
}

struct Weighting {
  MatrixView<const float> positions;
  float alpha;
  bool squared;
  int part;  // -1 if the sum is not split.

  __device__ Position position(Index point) const {
    return {at(positions, point, 0), at(positions, point, 1)};
  }

  __device__ bool in_part(Position from, Position to) const {
    const float dx = to.x - from.x;
    const float dy = to.y - from.y;
    bool sideways = fabsf(dy) <= fabsf(dx);
    // They may be equal only by rounding.
    if (fabsf(dy) == fabsf(dx))
      sideways = lost_from_gap(to.y, from.y) <= lost_from_gap(to.x, from.x);
    return part == (sideways ? 0 : dy < 0 ? 1 : 2);
  }

  __device__ float weight(Position from, Position to) const {
    const float dx = to.x - from.x;
    const float dy = to.y - from.y;
    const float square = dx * dx + dy * dy;
    return expf(-alpha * (squared ? square : quick_sqrt(square)));
  }
};

// The lane's two centres, and its four points of the coming step. Past the last centre or point,
// weights repeat. Their sums are dropped, or their values are 0.
class Weights {
 public:
  __device__ Weights(const Weighting& weighting, const Group& group, const int* centres,
                     const FourPositions* positions, int first_step)
      : weighting_(weighting),
        next_(positions + (group.first_step + first_step) * fours_in_step + lane_number() % 4) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int own = min(Panel::first_row_of_warp() + own_row(half), group.centre_count - 1);
      const Index centre = centres[group.first_centre + own];
      numbers_[half] = static_cast<int>(centre - group.set.first);
      centres_[half] = weighting.position(centre);
    }
    points_ = *next_;
  }

  // For each step in turn. Returns whether the warp has a weight above 0.
  __device__ bool make(int step, RowTerms& terms) {
#pragma unroll
    for (int i = 0; i < 8; ++i)
      terms.of[i / 4].at[i % 4] = weighting_.weight(centres_[i / 4], points_.at[i % 4]);
    if (weighting_.part >= 0) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const bool itself = own_term(step) + i % 4 == numbers_[i / 4];
        if (!itself && !weighting_.in_part(centres_[i / 4], points_.at[i % 4]))
          terms.of[i / 4].at[i % 4] = 0;
      }
    }
    points_ = *(next_ += fours_in_step);
    float sum = 0;
#pragma unroll
    for (int i = 0; i < 8; ++i) sum += terms.of[i / 4].at[i % 4];
    return any_lane(sum != 0);
  }

 private:
  const Weighting& weighting_;
  const FourPositions* next_;
  int numbers_[2];  // Within the set.
  Position centres_[2];
  FourPositions points_;
};

struct Summing {
  const Group* groups;
  const int* centres;
  Weighting weighting;
  Columns<all_parts> values;
  const FourPositions* positions;
  MatrixView<float> sums;
  int panels;
};

__global__ void __launch_bounds__(panel_threads, 1)
    sum_group(const __grid_constant__ Summing task, Index first_block, int first_step) {
  const Index block = first_block + blockIdx.x;
  const Group group = task.groups[block / task.panels];
  const int first_column = static_cast<int>(block % task.panels) * panel_columns;
  const int end_step = min(first_step + steps_in_launch, steps_for(group.set.count));
  const int rows = group.centre_count - Panel::first_row_of_warp();
  const int width = static_cast<int>(task.sums.columns);
  if (first_step >= end_step) return;
  Weights weights(task.weighting, group, task.centres, task.positions, first_step);
  for (int first = first_step; first < end_step; first += steps_in_sum) {
    Panel panel(first_column, task.values);
    panel.multiply(
        group.first_step + first, min(steps_in_sum, end_step - first),
        [&](int step, RowTerms& terms) { return rows > 0 && weights.make(first + step, terms); });
#pragma unroll
    for (int own = 0; own < 2; ++own) {
      if (own_row(own) >= rows) continue;
      float* out =
          &at(task.sums, group.first_centre + Panel::first_row_of_warp() + own_row(own), 0);
      panel.for_each([&](int half, int column, float sum) {
        if (half == own && column < width) out[column] = first == 0 ? sum : out[column] + sum;
      });
    }
  }
}

// Each set starts a step, so that its sums do not depend on where it lies.
Buffer<Piece> prepare_values(Stream& stream, MatrixView<const float> values,
                             const Points* points_of, Index steps, Columns<all_parts>& made) {
  const Index tiles = divide_up(values.columns, tile_columns);
  Buffer<Piece> owner = stream.allocate<Piece>(steps * tiles * tile_pieces<all_parts>);
  const Columns<all_parts> columns = made = {owner.get(), static_cast<int>(tiles)};
  for_each_warp(stream, steps * tiles, [=] __device__(Index i) {
    const Points points = points_of[i / tiles];
    const int column = static_cast<int>(i % tiles) * tile_columns + lane_number() / 4;
    Four four;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const int point = own_term(0) + k;
      four.at[k] = point < points.count && column < values.columns
                       ? at(values, points.first + point, column)
                       : 0;
    }
    write_tile<all_parts>(columns.at(i / tiles, column), four);
  });
  return owner;
}

// The last step comes twice, since a lane reads a step ahead.
Buffer<FourPositions> prepare_positions(Stream& stream, const Weighting& weighting,
                                        const Points* points_of, Index steps) {
  Buffer<FourPositions> owner = stream.allocate<FourPositions>((steps + 1) * fours_in_step);
  FourPositions* fours = owner.get();
  for_each(stream, (steps + 1) * step_terms, [=] __device__(Index i) {
    const Points points = points_of[min(i / step_terms, steps - 1)];
    const Index point = points.first + min(static_cast<int>(i % step_terms), points.count - 1);
    fours[i / 4].at[i % 4] = weighting.position(point);
  });
  return owner;
}

}  // namespace

void context_sums_batch(Stream& stream, const ContextTask& task, Index rows_in_part) {
  const Index origin = task.offsets[0];
  std::vector<Group> groups;
  std::vector<Points> steps;
  int most_steps = 0;
  for (auto centre = task.centres.begin(); centre != task.centres.end();) {
    const auto set_end = std::upper_bound(task.offsets.begin(), task.offsets.end(), *centre);
    const Points set{set_end[-1] - origin, static_cast<int>(*set_end - set_end[-1])};
    for (const auto end = std::lower_bound(centre, task.centres.end(), *set_end); centre != end;) {
      const auto count = static_cast<int>(std::min<Index>(end - centre, panel_rows));
      groups.push_back({centre - task.centres.begin(), count, set, std::ssize(steps)});
      centre += count;
    }
    for (int first = 0; first < set.count; first += step_terms)
      steps.push_back({set.first + first, set.count - first});
    most_steps = std::max(most_steps, steps_for(set.count));
  }
  Summing summing{.weighting = {task.positions, task.alpha, task.squared},
                  .panels = static_cast<int>(divide_up(task.values.columns, panel_columns))};
  // First, so that the GPU works while the host lists the centres.
  const Buffer<Points> its_steps = stream.upload(steps);
  const Buffer<Piece> values =
      prepare_values(stream, task.values, its_steps.get(), std::ssize(steps), summing.values);
  const Buffer<FourPositions> positions =
      prepare_positions(stream, summing.weighting, its_steps.get(), std::ssize(steps));
  summing.positions = positions.get();
  std::vector<int> centres(task.centres.size());
  std::ranges::transform(task.centres, centres.begin(),
                         [=](Index centre) { return static_cast<int>(centre - origin); });
  const Buffer<Group> its_groups = stream.upload(groups);
  const Buffer<int> its_centres = stream.upload(centres);
  summing.groups = its_groups.get();
  summing.centres = its_centres.get();
  const double seconds =
      std::min(most_steps, steps_in_launch) *
      seconds_for_panel_step(stream, std::min<Index>(task.values.columns, panel_columns));

  for (int part = 0; part < task.parts; ++part) {
    const Output sums(stream, task.sums.row_range(part * rows_in_part, std::ssize(centres)));
    summing.weighting.part = task.parts == 1 ? -1 : part;
    summing.sums = sums.view;
    for (int step = 0; step < most_steps; step += steps_in_launch) {
      stream.in_short_launches(std::ssize(groups) * summing.panels, seconds,
                               [&](Index first, Index count) {
                                 launch(stream, sum_group, panel_grid(count), summing, first, step);
                               });
    }
    sums.deliver();
  }
}

}  // namespace relspace::cuda
