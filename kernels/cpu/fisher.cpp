// Fisher discriminants, with a space in each SIMD lane.
#include <algorithm>
#include <array>
#include <cmath>

#include "base/parallel.hpp"
#include "base/vectorized.hpp"
#include "kernels/cpu/backend.hpp"

namespace relspace::cpu {
namespace {

// A space of 20 dimensions is too small to fill SIMD registers, so each lane takes a space.
constexpr int lanes = 16;

template <class T>
struct alignas(64) Lanes {
  T lane[lanes] = {};

  T& operator[](Index l) { return lane[l]; }
  T operator[](Index l) const { return lane[l]; }
};

// Sets every lane to value(l).
template <class T, class Value>
[[gnu::always_inline]] inline void assign(Lanes<T>& to, Value value) {
#pragma omp simd
  for (int l = 0; l < lanes; ++l) to[l] = value(l);
}

using Floats = Lanes<float>;
using Doubles = Lanes<double>;

// Where entry (a, b), b <= a, of a lower triangle is stored.
constexpr Index at(Index a, Index b) { return a * (a + 1) / 2 + b; }

using Addition = Reweighting::Addition;

// `moments` is the lower triangle of sum d (z, 1)(z, 1)'. It is in double because the square of
// the mean will be taken from it.
RELSPACE_VECTORIZED void add_moments(MatrixView<const Floats> points,
                                     std::span<const Addition> additions,
                                     std::span<Doubles> moments) {
  constexpr Index together = 4;  // Examples for each pass over the triangle.
  const Index k = points.columns;
  std::vector<std::array<Doubles, together>> z(k + 1);
  for (Index first = 0; first < std::ssize(additions); first += together) {
    for (Index e = 0; e < together; ++e) {
      const Addition one = first + e < std::ssize(additions) ? additions[first + e] : Addition{};
      const double root = std::sqrt(one.weight);
      for (Index a = 0; a < k; ++a) {
        assign(z[a][e], [&](int l) { return root * points(one.example, a)[l]; });
      }
      assign(z[k][e], [&](int) { return root; });
    }
    for (Index a = 0; a <= k; ++a) {
      const auto x = z[a];
      for (Index b = 0; b <= a; ++b) {
        const auto& y = z[b];
        Doubles& sum = moments[at(a, b)];
        assign(sum, [&](int l) {
          return sum[l] + x[0][l] * y[0][l] + x[1][l] * y[1][l] + x[2][l] * y[2][l] +
                 x[3][l] * y[3][l];
        });
      }
    }
  }
}

RELSPACE_VECTORIZED void scale_moments(std::span<Doubles> moments, double factor) {
  for (Doubles& sum : moments) assign(sum, [&](int l) { return factor * sum[l]; });
}

// Adds one side's S_t to `scatter` and returns its mean.
RELSPACE_VECTORIZED std::vector<Doubles> add_scatter(std::span<const Doubles> moments, Index k,
                                                     std::span<Doubles> scatter) {
  const double share = 1 / moments[at(k, k)][0];
  std::vector<Doubles> mean(k);
  for (Index a = 0; a < k; ++a) {
    assign(mean[a], [&](int l) { return share * moments[at(k, a)][l]; });
    for (Index b = 0; b <= a; ++b) {
      Doubles& sum = scatter[at(a, b)];
      assign(sum, [&](int l) {
        return sum[l] + share * moments[at(a, b)][l] - mean[a][l] * mean[b][l];
      });
    }
  }
  return mean;
}

// Replaces x by (S + load I)^-1 x, through the Cholesky factor L, which overwrites S. Its diagonal
// is stored inverted.
RELSPACE_VECTORIZED void solve_loaded(std::span<Doubles> s, double ridge, std::span<Doubles> x) {
  const Index k = std::ssize(x);
  Doubles load;
  for (Index a = 0; a < k; ++a) assign(load, [&](int l) { return load[l] + s[at(a, a)][l]; });
  assign(load, [&](int l) { return ridge * std::abs(load[l]) / k + fisher_least_load; });

  // Each column is taken from all later ones at once, so that no sum waits for the one before.
  for (Index b = 0; b < k; ++b) {
    Doubles& pivot = s[at(b, b)];
    assign(pivot, [&](int l) { return 1 / std::sqrt(std::abs(pivot[l]) + load[l]); });
    for (Index a = b + 1; a < k; ++a) {
      Doubles* row = &s[at(a, 0)];
      assign(row[b], [&](int l) { return row[b][l] * pivot[l]; });
      const Doubles factor = row[b];
      for (Index c = b + 1, above = at(c, b); c <= a; above += ++c) {
        assign(row[c], [&](int l) { return row[c][l] - factor[l] * s[above][l]; });
      }
    }
  }
  for (Index a = 0; a < k; ++a) {
    assign(x[a], [&](int l) { return x[a][l] * s[at(a, a)][l]; });
    for (Index b = a + 1; b < k; ++b) {
      assign(x[b], [&](int l) { return x[b][l] - s[at(b, a)][l] * x[a][l]; });
    }
  }
  for (Index a = k - 1; a >= 0; --a) {
    assign(x[a], [&](int l) { return x[a][l] * s[at(a, a)][l]; });
    for (Index b = 0; b < a; ++b) {
      assign(x[b], [&](int l) { return x[b][l] - s[at(a, b)][l] * x[a][l]; });
    }
  }
}

// Fills `line` with w and then b.
RELSPACE_VECTORIZED void fit_line(const std::array<std::vector<Doubles>, 2>& moments, double ridge,
                                  std::span<Floats> line) {
  const Index k = std::ssize(line) - 1;
  std::vector<Doubles> scatter(at(k, 0));
  const std::vector<Doubles> low = add_scatter(moments[0], k, scatter);
  const std::vector<Doubles> high = add_scatter(moments[1], k, scatter);
  std::vector<Doubles> w(k);
  for (Index a = 0; a < k; ++a) assign(w[a], [&](int l) { return high[a][l] - low[a][l]; });
  solve_loaded(scatter, ridge, w);

  Doubles gap;
  Doubles middle;
  for (Index a = 0; a < k; ++a) {
    assign(gap, [&](int l) { return gap[l] + w[a][l] * (high[a][l] - low[a][l]); });
    assign(middle, [&](int l) { return middle[l] + w[a][l] * (high[a][l] + low[a][l]) / 2; });
  }
  Doubles c;
  assign(c, [&](int l) { return gap[l] > fisher_least_gap ? 2 / gap[l] : 0; });
  for (Index a = 0; a < k; ++a) assign(line[a], [&](int l) { return c[l] * w[a][l]; });
  assign(line[k], [&](int l) { return -c[l] * middle[l]; });
}

// Fills `responses` and the weighted errors. (GCC 12 would misalign those as a return value.)
RELSPACE_VECTORIZED void judge(MatrixView<const Floats> points, std::span<const Floats> line,
                               const std::vector<bool>& positive, std::span<const double> weights,
                               std::span<Floats> responses, Doubles& result) {
  constexpr Index together = 4;  // Examples, so that their chains of sums overlap.
  Doubles errors;
  for (Index first = 0; first < points.rows; first += together) {
    std::array<const Floats*, together> z;
    for (Index e = 0; e < together; ++e) z[e] = &points(std::min(first + e, points.rows - 1), 0);
    std::array<Floats, together> sums;
    // With the lanes outermost, the sums stay in registers.
#pragma omp simd
    for (int l = 0; l < lanes; ++l) {
      float s0 = line.back()[l], s1 = s0, s2 = s0, s3 = s0;
      Index a = 0;
      do {
        s0 += line[a][l] * z[0][a][l];
        s1 += line[a][l] * z[1][a][l];
        s2 += line[a][l] * z[2][a][l];
        s3 += line[a][l] * z[3][a][l];
      } while (++a < points.columns);
      sums[0][l] = s0, sums[1][l] = s1, sums[2][l] = s2, sums[3][l] = s3;
    }
    for (Index j = first; j < std::min(first + together, points.rows); ++j) {
      const Floats& response = responses[j] = sums[j - first];
      const double if_above = positive[j] ? 0 : weights[j];
      const double if_below = weights[j] - if_above;
      assign(errors, [&](int l) { return errors[l] + (response[l] > 0 ? if_above : if_below); });
    }
  }
  result = errors;
}

// Up to `lanes` spaces. Spare lanes hold zeros.
struct Bundle {
  Matrix<Floats> points;                        // (examples, k)
  std::array<std::vector<Doubles>, 2> moments;  // Of the negative side, and of the positive.
  std::vector<Floats> line;
  std::vector<Floats> responses;
  Doubles errors;
};

// The spaces of one problem.
class Bundles {
 public:
  Bundles(MatrixView<const float> points, Index examples, const FisherProblem& problem)
      : problem_(problem),
        weights_(problem.examples.size()),
        bundles_((problem.spaces.size() + lanes - 1) / lanes) {
    const Index n = std::ssize(weights_);
    const Index k = points.columns;
    parallel_blocks(std::ssize(problem.spaces), lanes, [&](Index first, Index count) {
      Bundle& bundle = bundles_[first / lanes];
      bundle.points.rows = n;
      bundle.points.columns = k;
      bundle.points.values.resize(n * k);
      for (Index j = 0; j < n; ++j) {
        for (Index l = 0; l < count; ++l) {
          const float* z = &points(problem.spaces[first + l] * examples + problem.examples[j], 0);
          for (Index a = 0; a < k; ++a) bundle.points(j, a)[l] = z[a];
        }
      }
      bundle.moments.fill(std::vector<Doubles>(at(k + 1, 0)));
      bundle.line.resize(k + 1);
      bundle.responses.resize(n);
    });
  }

  void fit(const Reweighting& change, double ridge) {
    if (change.additions.empty()) return;
    change.apply(weights_);
    std::array<std::vector<Addition>, 2> additions;
    for (const Addition& one : change.additions) {
      additions[problem_.positive[one.example] ? 1 : 0].push_back(one);
    }
    backwards_ = !backwards_;  // The bundle that came last is still in the cache.
    parallel_for(std::ssize(bundles_), [&](Index i) {
      Bundle& bundle = bundles_[backwards_ ? std::ssize(bundles_) - 1 - i : i];
      for (const int side : {0, 1}) {
        add_moments(bundle.points, additions[side], bundle.moments[side]);
        scale_moments(bundle.moments[side], change.keep);
      }
      fit_line(bundle.moments, ridge, bundle.line);
      judge(bundle.points, bundle.line, problem_.positive, weights_, bundle.responses,
            bundle.errors);
    });
  }

  std::vector<double> errors() const {
    std::vector<double> all(problem_.spaces.size());
    for (size_t s = 0; s < all.size(); ++s) all[s] = bundles_[s / lanes].errors[s % lanes];
    return all;
  }

  Judgement judgement(Index space) const {
    const Bundle& bundle = bundles_[space / lanes];
    const Index l = space % lanes;
    Judgement found{{std::vector<float>(bundle.points.columns), bundle.line.back()[l]}};
    for (Index a = 0; float& w : found.discriminant.direction) w = bundle.line[a++][l];
    for (Index j = 0; j < bundle.points.rows; ++j) {
      if ((bundle.responses[j][l] > 0) != problem_.positive[j]) found.misjudged.push_back(j);
    }
    return found;
  }

 private:
  const FisherProblem& problem_;
  std::vector<double> weights_;
  std::vector<Bundle> bundles_;
  bool backwards_ = false;
};

class Discriminants : public FisherDiscriminants {
 public:
  Discriminants(MatrixView<const float> points, Index examples,
                std::span<const FisherProblem> problems, double ridge)
      : ridge_(ridge) {
    for (const FisherProblem& problem : problems) problems_.emplace_back(points, examples, problem);
  }

  std::vector<std::vector<double>> fit(std::span<const Reweighting> changes) override {
    std::vector<std::vector<double>> errors(problems_.size());
    parallel_for(std::ssize(errors), [&](Index p) {
      problems_[p].fit(changes[p], ridge_);
      errors[p] = problems_[p].errors();
    });
    return errors;
  }

  std::vector<Judgement> judgements(std::span<const Index> spaces) const override {
    std::vector<Judgement> all(spaces.size());
    for (size_t p = 0; p < all.size(); ++p) all[p] = problems_[p].judgement(spaces[p]);
    return all;
  }

 private:
  std::vector<Bundles> problems_;
  double ridge_;
};

class Fisher : public FisherKernels {
  std::unique_ptr<FisherDiscriminants> start(MatrixView<const float> points, Index examples,
                                             std::span<const FisherProblem> problems,
                                             double ridge) const override {
    return std::make_unique<Discriminants>(points, examples, problems, ridge);
  }
};

}  // namespace

std::unique_ptr<FisherKernels> make_fisher(Isa /*isa*/) { return std::make_unique<Fisher>(); }

}  // namespace relspace::cpu
