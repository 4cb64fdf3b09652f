#include "host/methods/boosted/scorer.hpp"

#include "base/frame.hpp"
#include "base/random.hpp"

namespace relspace {
namespace {

constexpr Index table_bytes = Index{128} << 20;  // For one batch of sets; more gains no speed.
constexpr float spot_radius = 0.05F;             // A share of the image's side.

// An exemplar's part of a score, as a constant and a term for each anchor.
struct Terms {
  double constant = 0;
  std::vector<float> by_anchor;
};

// A response is u = b + sum w_k x_k, and a typical image has x = 0. The step from vote(b) to
// vote(u) is shared among the anchors in proportion to w_k x_k.
Terms terms_of(const Exemplar& exemplar, std::span<const float> x, int label, Votes votes) {
  Terms terms{0, std::vector<float>(x.size())};
  for (size_t k = 0; k < x.size(); ++k) {
    terms.by_anchor[k] = exemplar.weights[label] * exemplar.remoteness.direction[k] * x[k];
  }
  if (exemplar.label != label) return terms;
  for (const auto& [discriminant, alpha] : exemplar.voters) {
    const float u = respond(discriminant, x);
    const float b = discriminant.bias;
    const float slope = u == b ? 0 : (vote(u, votes) - vote(b, votes)) / (u - b);
    terms.constant += alpha * vote(b, votes);
    for (size_t k = 0; k < x.size(); ++k) {
      terms.by_anchor[k] += alpha * slope * discriminant.direction[k] * x[k];
    }
  }
  return terms;
}

// Adds an exemplar's part of the scores of the sets that lie at the rows of `x` in its space.
void add_scores(const Exemplar& exemplar, MatrixView<const float> x, Votes votes,
                MatrixView<float> scores) {
  const std::vector<float> remoteness = responses(exemplar.remoteness, x);
  for (Index i = 0; i < x.rows; ++i) {
    for (Index c = 0; c < scores.columns; ++c) scores(i, c) += exemplar.weights[c] * remoteness[i];
  }
  for (const auto& [discriminant, alpha] : exemplar.voters) {
    const std::vector<float> all = responses(discriminant, x);
    for (Index i = 0; i < x.rows; ++i) scores(i, exemplar.label) += alpha * vote(all[i], votes);
  }
}

// What each anchor of one channel matched in a set.
struct Matches {
  std::vector<float> distances;
  std::vector<std::int32_t> rows;  // -1 if the set lacks the channel.
};

// `channel` holds the `rows` of the set.
Matches match(const FeatureSets& anchors, const FeatureSets& channel, std::span<const Index> rows,
              const NearestKernels& kernels) {
  const Index n = anchors.row_count();
  Matches matches{std::vector<float>(n), std::vector<std::int32_t>(n)};
  if (n == 0) return matches;
  kernels.nearest({.a = {kernels.pack(anchors).get()},
                   .b = {kernels.pack(channel).get()},
                   .forward = {{matches.distances.data(), n, 1}, {matches.rows.data(), n, 1}}});
  for (std::int32_t& row : matches.rows) row = row < 0 ? -1 : rows[row];
  return matches;
}

std::vector<Evidence::Spot> spots_of(const FeatureSets& set, std::span<const float> by_row) {
  if (set.positions.empty()) return {};
  const Frame frame = frame_of(set, 0);
  const float radius = spot_radius * std::sqrt(frame.width * frame.height);
  std::vector<Evidence::Spot> spots;
  for (Index row = 0; row < set.row_count(); ++row) {
    if (by_row[row] == 0) continue;
    spots.push_back({set.positions[2 * row], set.positions[2 * row + 1], radius, by_row[row]});
  }
  return spots;
}

}  // namespace

Matrix<float> BoostedScorer::scores(const FeatureSets& sets, const Job& job) const {
  Matrix<float> all(sets.size(), shape_.class_count);
  if (all.empty()) return all;
  Index bytes_per_set = 1;
  for (const FeatureSets& channel : anchors_) bytes_per_set += channel.row_count() * sizeof(float);
  const Index batch = std::max<Index>(std::min(table_bytes, job.memory() / 4) / bytes_per_set, 1);

  const PackedChannels anchors = pack(anchors_, job);
  Stage stage(job, "Scoring", sets.size());
  for (Index first = 0; first < sets.size(); first += batch) {
    const Index count = std::min(batch, sets.size() - first);
    const SpaceTable table(anchors, pack(matching_.split(sets.slice(first, count)), job), job);
    const Matrix<float> part =
        scores(table, first_indices(std::ssize(exemplars_)), first_indices(count));
    std::ranges::copy(part.values, &all(first, 0));
    stage.advance(count);
  }
  return all;
}

Matrix<float> BoostedScorer::scores(const SpaceTable& table, std::span<const Index> spaces,
                                    std::span<const Index> targets) const {
  Matrix<float> result(std::ssize(targets), shape_.class_count);
  parallel_blocks(result.rows, 16, [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i) std::ranges::copy(biases_, &result(i, 0));
    for (size_t e = 0; e < exemplars_.size(); ++e) {
      const Exemplar& exemplar = exemplars_[e];
      Matrix<float> x(count, std::ssize(exemplar.origin.centre));
      for (Index i = 0; i < count; ++i) {
        table.prefetch(spaces[e], targets[first + std::min(i + 3, count - 1)]);
        table.read(spaces[e], targets[first + i], x.row(i).data());
        exemplar.origin.subtract_from(x.row(i));
      }
      add_scores(exemplar, x, votes_, result.view().row_range(first, count));
    }
  });
  return result;
}

std::optional<Evidence> BoostedScorer::evidence(const FeatureSets& set, int label,
                                                const Job& job) const {
  const ByChannel target = matching_.split(set);
  std::vector<Matches> matches(target.size());
  for (size_t c = 0; c < target.size(); ++c) {
    matches[c] =
        match(anchors_[c], target[c], matching_.rows_of(set, 0, c), *job.backend().nearest);
  }
  Evidence evidence{.by_example = std::vector<float>(shape_.example_count),
                    .baseline = biases_[label]};
  std::vector<float> by_row(set.row_count());
  for (Index e = 0; e < std::ssize(exemplars_); ++e) {
    const Exemplar& exemplar = exemplars_[e];
    std::vector<float> x;
    std::vector<Index> matched_rows;
    for (size_t c = 0; c < target.size(); ++c) {
      for (Index k = anchors_[c].offsets[e]; k < anchors_[c].offsets[e + 1]; ++k) {
        x.push_back(matches[c].distances[k]);
        matched_rows.push_back(matches[c].rows[k]);
      }
    }
    exemplar.origin.subtract_from(x);
    const Terms terms = terms_of(exemplar, x, label, votes_);
    evidence.baseline += terms.constant;
    for (size_t k = 0; k < x.size(); ++k) {
      if (matched_rows[k] < 0) {
        evidence.baseline += terms.by_anchor[k];  // A channel that is absent has no place.
      } else {
        by_row[matched_rows[k]] += terms.by_anchor[k];
        evidence.by_example[exemplar.example] += terms.by_anchor[k];
      }
    }
  }
  evidence.spots = spots_of(set, by_row);
  return evidence;
}

}  // namespace relspace
