#include "host/learn/fisher.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/parallel.hpp"
#include "base/vectorized.hpp"

namespace relspace {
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

struct Addition {
  Index example = 0;
  double weight = 0;
};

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
  constexpr double least_load = 1e-12;  // For sides that are single points.
  const Index k = std::ssize(x);
  Doubles load;
  for (Index a = 0; a < k; ++a) assign(load, [&](int l) { return load[l] + s[at(a, a)][l]; });
  assign(load, [&](int l) { return ridge * std::abs(load[l]) / k + least_load; });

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
  Doubles c;  // 0 where the means coincide: such a space tells nothing.
  assign(c, [&](int l) { return gap[l] > 1e-20 ? 2 / gap[l] : 0; });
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

}  // namespace

std::vector<float> responses(const Discriminant& line, MatrixView<const float> points) {
  const auto& [direction, bias] = line;
  std::vector<float> all(points.rows + 3);
  const float* w = direction.data();
  for (Index i = 0; i < points.rows; i += 4) {
    const auto row = [&](Index e) { return points.row(std::min(i + e, points.rows - 1)).data(); };
    const float *z0 = row(0), *z1 = row(1), *z2 = row(2), *z3 = row(3);
    float s0 = 0, s1 = 0, s2 = 0, s3 = 0;
#pragma omp simd reduction(+ : s0, s1, s2, s3)
    for (Index a = 0; a < points.columns; ++a) {
      s0 += w[a] * z0[a], s1 += w[a] * z1[a], s2 += w[a] * z2[a], s3 += w[a] * z3[a];
    }
    std::ranges::copy(std::array{s0 + bias, s1 + bias, s2 + bias, s3 + bias}, &all[i]);
  }
  all.resize(points.rows);
  return all;
}

// Up to `lanes` spaces. Spare lanes hold zeros.
struct HostDiscriminants::Bundle {
  Matrix<Floats> points;                        // (examples, k)
  std::array<std::vector<Doubles>, 2> moments;  // Of the negative side, and of the positive.
  std::vector<Floats> line;
  std::vector<Floats> responses;
  Doubles errors;
};

HostDiscriminants::HostDiscriminants(std::span<const Matrix<float>> spaces,
                                     std::vector<bool> positive)
    : positive_(std::move(positive)),
      weights_(positive_.size()),
      bundles_((spaces.size() + lanes - 1) / lanes) {
  parallel_blocks(std::ssize(spaces), lanes, [&](Index first, Index count) {
    const Index n = spaces[first].rows;
    const Index k = spaces[first].columns;
    Bundle& bundle = bundles_[first / lanes];
    bundle.points.rows = n;
    bundle.points.columns = k;
    bundle.points.values.resize(n * k);
    for (Index i = 0; i < n * k; ++i) {
      for (Index l = 0; l < count; ++l) bundle.points.values[i][l] = spaces[first + l].values[i];
    }
    bundle.moments.fill(std::vector<Doubles>(at(k + 1, 0)));
    bundle.line.resize(k + 1);
    bundle.responses.resize(n);
  });
}

HostDiscriminants::~HostDiscriminants() = default;

void HostDiscriminants::fit(std::span<const double> added, double keep, double ridge) {
  std::array<std::vector<Addition>, 2> additions;
  for (Index j = 0; j < std::ssize(weights_); ++j) {
    if (added[j] > 0) additions[positive_[j] ? 1 : 0].push_back({j, added[j]});
    weights_[j] = keep * (weights_[j] + added[j]);
  }
  backwards_ = !backwards_;  // The bundle that came last is still in the cache.
  parallel_for(std::ssize(bundles_), [&](Index i) {
    Bundle& bundle = bundles_[backwards_ ? std::ssize(bundles_) - 1 - i : i];
    for (const int side : {0, 1}) {
      add_moments(bundle.points, additions[side], bundle.moments[side]);
      scale_moments(bundle.moments[side], keep);
    }
    fit_line(bundle.moments, ridge, bundle.line);
    judge(bundle.points, bundle.line, positive_, weights_, bundle.responses, bundle.errors);
  });
}

Discriminant HostDiscriminants::discriminant(Index space) const {
  const std::vector<Floats>& line = bundles_[space / lanes].line;
  Discriminant result{std::vector<float>(line.size() - 1), line.back()[space % lanes]};
  for (size_t a = 0; a + 1 < line.size(); ++a) result.direction[a] = line[a][space % lanes];
  return result;
}

double HostDiscriminants::error(Index space) const {
  return bundles_[space / lanes].errors[space % lanes];
}

bool HostDiscriminants::misjudges(Index space, Index example) const {
  return (bundles_[space / lanes].responses[example][space % lanes] > 0) != positive_[example];
}

}  // namespace relspace
