// Fisher discriminants. A cell is one space of one problem, and a fit takes all cells at once. The
// moments are in double, because the square of the mean is taken from them; the responses, which
// are most of the work, are in float.
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"

namespace relspace::cuda {
namespace {

struct Cell {
  Index problem;
  Index first_row;  // Of its space among the points.
};

// An example of one problem. Those of all problems are numbered in one run.
struct Member {
  std::int32_t row;  // Within a space.
  std::int32_t side;
};

// One problem's Reweighting.
struct Change {
  Index first;  // Among the additions.
  Index end;
  double keep;
};

using Addition = Reweighting::Addition;  // Its example is a member's number.

// The state, on the device.
struct Arrays {
  MatrixView<const float> points;
  Index cell_count;
  const Cell* cells;
  const Index* first_members;  // For each problem, and last the number of members.
  const Member* members;
  double* weights;  // For each member.
  double* moments;  // (cells, 2, k + 1, k + 1): each side's sum of d (z, 1)(z, 1)', lower triangle
  double* systems;  // (cells, k, k + 1): scratch
  float* lines;     // (cells, k + 1): w, and then b
  double* errors;   // For each cell.

  __device__ const float* point(const Cell& cell, Index member) const {
    return &at(points, cell.first_row + members[member].row, 0);
  }

  // Every kernel must get the same bits from this.
  __device__ bool misjudges(Index c, Index member) const {
    const Index k = points.columns;
    const float* z = point(cells[c], member);
    const float* line = lines + c * (k + 1);
    float response = line[k];
    for (Index a = 0; a < k; ++a) response = fmaf(line[a], z[a], response);
    return (response > 0) != (members[member].side == 1);
  }
};

void reweigh(Stream& stream, const Arrays& given, Index problems, const Change* changes,
             const Addition* additions) {
  for_each_warp(stream, problems, [=] __device__(Index p) {
    const Change change = changes[p];
    for (Index i = change.first + lane_number(); i < change.end; i += warp_size) {
      given.weights[additions[i].example] += additions[i].weight;
    }
    __syncwarp();
    for (Index j = given.first_members[p] + lane_number(); j < given.first_members[p + 1];
         j += warp_size) {
      given.weights[j] *= change.keep;
    }
  });
}

// A thread takes one entry of a cell's moments, for both sides.
void add_moments(Stream& stream, const Arrays& given, const Change* changes,
                 const Addition* additions) {
  const Index k = given.points.columns;
  const Index entries = (k + 1) * (k + 1);
  for_each(stream, given.cell_count * entries, [=] __device__(Index n) {
    const Index a = n % entries / (k + 1);
    const Index b = n % (k + 1);
    if (b > a) return;
    const Cell cell = given.cells[n / entries];
    const Change change = changes[cell.problem];
    double* sums = given.moments + n / entries * 2 * entries + n % entries;
    double low = sums[0];
    double high = sums[entries];
    for (Index i = change.first; i < change.end; ++i) {
      const Addition one = additions[i];
      const float* z = given.point(cell, one.example);
      const double term = one.weight * (a < k ? z[a] : 1) * (b < k ? z[b] : 1);
      if (given.members[one.example].side == 1) {
        high += term;
      } else {
        low += term;
      }
    }
    sums[0] = change.keep * low;
    sums[entries] = change.keep * high;
  });
}

// One side's moments.
struct Side {
  const double* sums;
  Index k;

  __device__ double average(Index a, Index b) const {
    return sums[a < b ? b * (k + 1) + a : a * (k + 1) + b] / sums[k * (k + 1) + k];
  }
  __device__ double mean(Index a) const { return average(k, a); }
  __device__ double scatter(Index a, Index b) const { return average(a, b) - mean(a) * mean(b); }
};

// A warp takes a cell, and each lane some rows of its system, by Gauss-Jordan elimination.
void fit_lines(Stream& stream, const Arrays& given, double ridge) {
  for_each_warp(stream, given.cell_count, [=] __device__(Index c) {
    const Index k = given.points.columns;
    const Side low{given.moments + 2 * c * (k + 1) * (k + 1), k};
    const Side high{low.sums + (k + 1) * (k + 1), k};
    const MatrixView<double> system{given.systems + c * k * (k + 1), k, k + 1, 1, k};
    double trace = 0;
    for (Index a = lane_number(); a < k; a += warp_size) {
      for (Index b = 0; b < k; ++b) at(system, a, b) = low.scatter(a, b) + high.scatter(a, b);
      at(system, a, k) = high.mean(a) - low.mean(a);
      trace += at(system, a, a);
    }
    const double load = ridge * fabs(sum_lanes(trace)) / k + fisher_least_load;
    const auto pivot = [=](Index a) { return fabs(at(system, a, a)) + load; };
    for (Index step = 0; step < k; ++step) {
      __syncwarp();
      for (Index a = lane_number(); a < k; a += warp_size) {
        if (a == step) continue;
        const double factor = at(system, a, step) / pivot(step);
        for (Index b = step + 1; b <= k; ++b) at(system, a, b) -= factor * at(system, step, b);
      }
    }
    double gap = 0;
    double middle = 0;
    for (Index a = lane_number(); a < k; a += warp_size) {
      const double w = at(system, a, k) / pivot(a);
      gap += w * (high.mean(a) - low.mean(a));
      middle += w * (high.mean(a) + low.mean(a)) / 2;
    }
    gap = sum_lanes(gap);
    middle = sum_lanes(middle);
    const double scale = gap > fisher_least_gap ? 2 / gap : 0;
    float* line = given.lines + c * (k + 1);
    for (Index a = lane_number(); a < k; a += warp_size) {
      line[a] = static_cast<float>(scale * at(system, a, k) / pivot(a));
    }
    if (lane_number() == 0) line[k] = static_cast<float>(-scale * middle);
  });
}

void sum_errors(Stream& stream, const Arrays& given) {
  for_each_warp(stream, given.cell_count, [=] __device__(Index c) {
    const Index* members = given.first_members + given.cells[c].problem;
    double error = 0;
    for (Index j = members[0] + lane_number(); j < members[1]; j += warp_size) {
      if (given.misjudges(c, j)) error += given.weights[j];
    }
    error = sum_lanes(error);
    if (lane_number() == 0) given.errors[c] = error;
  });
}

// Writes the line of each problem's chosen cell, and for each member whether it is misjudged.
void report(Stream& stream, const Arrays& given, Index problems, const Index* chosen, float* lines,
            std::uint8_t* wrong) {
  for_each_warp(stream, problems, [=] __device__(Index p) {
    const Index length = given.points.columns + 1;
    for (Index a = lane_number(); a < length; a += warp_size) {
      lines[p * length + a] = given.lines[chosen[p] * length + a];
    }
    for (Index j = given.first_members[p] + lane_number(); j < given.first_members[p + 1];
         j += warp_size) {
      wrong[j] = given.misjudges(chosen[p], j) ? 1 : 0;
    }
  });
}

template <class T>
std::vector<T> download(Stream& stream, const T* values, Index count) {
  std::vector<T> copy(count);
  stream.copy(copy.data(), values, count * sizeof(T));
  stream.wait();
  return copy;
}

class Discriminants : public FisherDiscriminants {
 public:
  Discriminants(GpuGroup gpus, MatrixView<const float> points, Index examples,
                std::span<const FisherProblem> problems, double ridge)
      : gpus_(std::move(gpus)), ridge_(ridge) {
    std::vector<Cell> cells;
    std::vector<Member> members;
    for (Index p = 0; p < std::ssize(problems); ++p) {
      const auto& [spaces, rows, positive] = problems[p];
      for (const Index space : spaces) cells.push_back({p, space * examples});
      for (size_t j = 0; j < rows.size(); ++j) {
        members.push_back({static_cast<std::int32_t>(rows[j]), positive[j] ? 1 : 0});
      }
      first_cells_.push_back(std::ssize(cells));
      first_members_.push_back(std::ssize(members));
    }
    gpus_.enqueue([&](Stream& stream) {
      const auto own = [&](const auto& buffer) {
        owners_.push_back(buffer);
        return buffer.get();
      };
      const auto zeros = [&](Index count) {
        double* values = own(stream.allocate_or_page<double>(count));
        stream.fill(values, 0, count * sizeof(double));
        return values;
      };
      const Index count = std::ssize(cells);
      const Index k = points.columns;
      arrays_ = {points,
                 count,
                 own(stream.upload(cells)),
                 own(stream.upload(first_members_)),
                 own(stream.upload(members)),
                 zeros(std::ssize(members)),
                 zeros(count * 2 * (k + 1) * (k + 1)),
                 own(stream.allocate_or_page<double>(count * k * (k + 1))),
                 own(stream.allocate_or_page<float>(count * (k + 1))),
                 own(stream.allocate_or_page<double>(count))};
    });
  }

  std::vector<std::vector<double>> fit(std::span<const Reweighting> given) override {
    std::vector<Change> changes;
    std::vector<Addition> additions;
    for (size_t p = 0; p < given.size(); ++p) {
      const Index first = std::ssize(additions);
      for (const auto& [example, weight] : given[p].additions) {
        additions.push_back({first_members_[p] + example, weight});
      }
      changes.push_back(
          {first, std::ssize(additions), given[p].additions.empty() ? 1 : given[p].keep});
    }
    std::vector<double> all;
    gpus_.enqueue([&](Stream& stream) {
      const Buffer<Change> its_changes = stream.upload(changes);
      const Buffer<Addition> its_additions = stream.upload(additions);
      reweigh(stream, arrays_, std::ssize(given), its_changes.get(), its_additions.get());
      add_moments(stream, arrays_, its_changes.get(), its_additions.get());
      fit_lines(stream, arrays_, ridge_);
      sum_errors(stream, arrays_);
      all = download(stream, arrays_.errors, arrays_.cell_count);
    });
    std::vector<std::vector<double>> errors(given.size());
    for (size_t p = 0; p < errors.size(); ++p) {
      errors[p].assign(all.begin() + first_cells_[p], all.begin() + first_cells_[p + 1]);
    }
    return errors;
  }

  std::vector<Judgement> judgements(std::span<const Index> spaces) const override {
    const Index count = std::ssize(spaces);
    const Index k = arrays_.points.columns;
    std::vector<Index> chosen(count);
    for (Index p = 0; p < count; ++p) chosen[p] = first_cells_[p] + spaces[p];
    // The lines and the flags share one array, and so one download.
    const Index line_values = count * (k + 1);
    const Index values = line_values + divide_up(first_members_.back(), sizeof(float));
    std::vector<float> all;
    gpus_.enqueue([&](Stream& stream) {
      const Buffer<float> out = stream.allocate_or_page<float>(values);
      report(stream, arrays_, count, stream.upload(chosen).get(), out.get(),
             reinterpret_cast<std::uint8_t*>(out.get() + line_values));
      all = download(stream, out.get(), values);
    });
    const auto* wrong = reinterpret_cast<const std::uint8_t*>(all.data() + line_values);
    std::vector<Judgement> found(count);
    for (Index p = 0; p < count; ++p) {
      const float* line = &all[p * (k + 1)];
      found[p].discriminant = {{line, line + k}, line[k]};
      for (Index j = first_members_[p]; j < first_members_[p + 1]; ++j) {
        if (wrong[j] != 0) found[p].misjudged.push_back(j - first_members_[p]);
      }
    }
    return found;
  }

 private:
  GpuGroup gpus_;
  double ridge_;
  std::vector<Index> first_cells_{0};
  std::vector<Index> first_members_{0};
  std::vector<Buffer<void>> owners_;
  Arrays arrays_{};
};

class Fisher : public FisherKernels {
 public:
  explicit Fisher(GpuGroup gpus) : gpus_(std::move(gpus)) {}

  std::unique_ptr<FisherDiscriminants> start(MatrixView<const float> points, Index examples,
                                             std::span<const FisherProblem> problems,
                                             double ridge) const override {
    return std::make_unique<Discriminants>(gpus_, points, examples, problems, ridge);
  }

 private:
  GpuGroup gpus_;
};

}  // namespace

std::unique_ptr<FisherKernels> make_fisher(const GpuGroup& gpus) {
  return std::make_unique<Fisher>(gpus);
}

}  // namespace relspace::cuda
