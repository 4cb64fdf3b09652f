#include "host/methods/joint/scorer.hpp"

#include "base/frame.hpp"
#include "base/vectorized.hpp"

namespace relspace::joint {
namespace {

RELSPACE_VECTORIZED float dot(const std::int16_t* steps, const float* values, Index count) {
  // Sums of fixed lanes: their order depends on neither the processor nor the batch.
  constexpr Index lanes = 64;
  float sums[lanes] = {};
  Index d = 0;
  for (; d + lanes <= count; d += lanes) {
#pragma omp simd
    for (Index lane = 0; lane < lanes; ++lane) sums[lane] += steps[d + lane] * values[d + lane];
  }
  for (; d < count; ++d) sums[d % lanes] += steps[d] * values[d];
  return std::accumulate(sums, sums + lanes, 0.0F);
}

bool is_skipped(const View& view, const FeatureSets& sets, Index set) {
  return view.needs_colour && is_grey(sets, set);
}

// Each spot is about as wide as the gap between neighbours of its channel.
std::vector<Evidence::Spot> spots_of(const FeatureSets& set, std::span<const float> by_patch) {
  const auto channel = [&](Index row) { return set.channels.empty() ? 0 : set.channels[row]; };
  std::map<std::int32_t, Index> counts;
  for (Index row = 0; row < set.row_count(); ++row) ++counts[channel(row)];
  const Frame frame = frame_of(set, 0);
  std::vector<Evidence::Spot> spots(set.row_count());
  for (Index row = 0; row < set.row_count(); ++row) {
    const float gap = std::sqrt(frame.width * frame.height / counts[channel(row)]);
    spots[row] = {set.positions[2 * row], set.positions[2 * row + 1], 0.8F * gap, by_patch[row]};
  }
  return spots;
}

}  // namespace

JointScorer::JointScorer(Embedding embedding, Standard standard, const Matrix<float>& slopes,
                         std::span<const double> biases, Index example_count)
    : embedding_(std::move(embedding)),
      standard_(std::move(standard)),
      steps_(slopes.rows, slopes.columns),
      units_(slopes.rows),
      biases_(biases.begin(), biases.end()),
      example_count_(example_count) {
  parallel_for(slopes.rows, [&](Index c) {
    float largest = 1e-20F;
    for (const float slope : slopes.row(c)) largest = std::max(largest, std::abs(slope));
    units_[c] = largest / 32'000;
    for (Index d = 0; d < slopes.columns; ++d) steps_(c, d) = std::lrint(slopes(c, d) / units_[c]);
  });
}

JointScorer::JointScorer(const NamedArrays& arrays, const ScorerShape& shape)
    : embedding_(arrays, shape),
      standard_{arrays.vector<float>("centres", embedding_.width()),
                arrays.vector<float>("scales", embedding_.width())},
      steps_(arrays.matrix<std::int16_t>("slopes", shape.class_count, embedding_.width())),
      units_(arrays.vector<float>("slope_units", shape.class_count)),
      biases_(arrays.vector<float>("biases", shape.class_count)),
      example_count_(shape.example_count) {}

NamedArrays JointScorer::arrays() const {
  NamedArrays arrays;
  embedding_.save(arrays);
  arrays.put("centres", standard_.centres);
  arrays.put("scales", standard_.scales);
  arrays.put("slopes", steps_);
  arrays.put("slope_units", units_);
  arrays.put("biases", biases_);
  return arrays;
}

Matrix<float> JointScorer::scores(const FeatureSets& sets, std::span<const Index> which,
                                  const Job& job) const {
  Matrix<float> scores(std::ssize(which), steps_.rows);
  embedding_.embed(sets, which, job, [&](Index first, const Matrix<float>& vectors) {
    Matrix<float> z(vectors.rows, vectors.columns);
    parallel_for(z.rows, [&](Index i) {
      for (const View& view : embedding_.views()) {
        if (is_skipped(view, sets, which[first + i])) continue;
        for (Index d = view.first; d < view.first + view.width; ++d) {
          z(i, d) = (vectors(i, d) - standard_.centres[d]) * standard_.scales[d];
        }
      }
    });
    parallel_for(steps_.rows, [&](Index c) {
      for (Index i = 0; i < z.rows; ++i) {
        scores(first + i, c) = biases_[c] + units_[c] * dot(&steps_(c, 0), &z(i, 0), z.columns);
      }
    });
  });
  return scores;
}

// For each side and space, a coordinate adds its slope times its departure from the training mean.
// An anchor's term is credited to its owner, and each space shares its terms among the patches.
std::optional<Evidence> JointScorer::evidence(const FeatureSets& set, int label,
                                              const Job& job) const {
  embedding_.reader().check(set);
  const auto slope = [&](Index d) {
    return units_[label] * steps_(label, d) * standard_.scales[d];
  };
  Evidence evidence{.by_example = std::vector<float>(example_count_), .baseline = biases_[label]};
  std::vector<float> by_patch(set.row_count());
  for (Index side = 0; side < embedding_.sides(); ++side) {
    const Patches patches = embedding_.patches(set, 0, side, job);
    for (const View& even : embedding_.views()) {
      if (even.odd || is_skipped(even, set, 0)) continue;
      std::vector<float> slopes(even.width);
      for (const View& view : embedding_.views()) {
        for (Index d = 0; view.space == even.space && d < view.width; ++d) {
          const Index column = view.first + d;
          slopes[d] += view.odd && side == 1 ? -slope(column) : slope(column);
          if (view.odd && side == 0) evidence.baseline -= slope(column) * standard_.centres[column];
        }
      }
      const Space& space = embedding_.space(even);
      std::vector<float> terms(even.width);
      space.encoder(job)({&patches, 1}, {terms.data(), 1, even.width});
      for (Index d = 0; d < even.width; ++d) {
        terms[d] = slopes[d] * (terms[d] - standard_.centres[even.first + d] / embedding_.sides());
        if (!space.owners().empty()) evidence.by_example[space.owners()[d]] += terms[d];
      }
      space.attribute(patches, slopes, terms, by_patch, job);
    }
  }
  if (!set.positions.empty()) evidence.spots = spots_of(set, by_patch);
  return evidence;
}

}  // namespace relspace::joint
