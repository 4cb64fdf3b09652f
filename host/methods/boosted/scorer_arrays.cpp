// A boosted model's arrays, for C channels and E exemplars with N anchors in all:
//   channels (C or 0), spans (C)           the Matching
//   anchor_counts (C, E), anchors (N, D)   channel by channel, with positions appended
//   class_biases (classes)                 of the linear term
// and those of Exemplars, where the means are "centres", absent is "absents" and the alphas are
// "says".
#include "base/text.hpp"
#include "host/methods/boosted/scorer.hpp"

namespace relspace {
namespace {

Matching load_matching(const NamedArrays& arrays) {
  Matching matching{arrays.vector<std::int32_t>("channels"), arrays.vector<float>("spans")};
  require(matching.channel_count() == std::max<Index>(std::ssize(matching.channels), 1) &&
              matching.channel_count() <= Matching::max_channels &&
              std::ranges::min(matching.spans) >= 0,
          "the arrays channels and spans do not make a matching");
  return matching;
}

template <class T>
std::vector<FeatureSets> load_anchors(const NamedArrays& arrays, Index channel_count,
                                      Index dimension) {
  const auto counts = arrays.matrix<Index>("anchor_counts", channel_count);
  Matrix<T> rows = arrays.matrix<T>("anchors", NamedArrays::any, dimension);
  std::vector<Index> offsets{0};
  for (const Index count : counts.values) {
    require(0 <= count && count <= rows.rows, "the array anchor_counts is out of range");
    offsets.push_back(offsets.back() + count);
  }
  const auto all = FeatureSets::of<T>(std::move(rows.values), dimension, std::move(offsets));
  all.check_shapes("the array anchors");
  all.check_finite("the array anchors");
  std::vector<FeatureSets> anchors;
  anchors.reserve(channel_count);
  for (Index c = 0; c < channel_count; ++c) {
    anchors.push_back(all.slice(c * counts.columns, counts.columns));
  }
  return anchors;
}

Exemplars load_exemplars(const NamedArrays& arrays, std::span<const FeatureSets> anchors,
                         const ScorerShape& shape) {
  const Index count = anchors[0].size();
  Exemplars all{.examples = arrays.vector<Index>("examples", count),
                .labels = arrays.vector<std::int32_t>("labels", count),
                .voter_counts = arrays.vector<Index>("voter_counts", count),
                .weights = arrays.vector<float>("weights", count * shape.class_count),
                .directions = arrays.vector<float>("directions")};
  Index anchor_total = 0;
  Index voter_total = 0;
  Index left = std::ssize(all.directions);
  for (Index e = 0; e < count; ++e) {
    const Index size = anchor_count(anchors, e);
    const Index voters = all.voter_counts[e];
    require(size > 0 && voters > 0, "exemplar ", e, " has no anchors or no voters");
    require(0 <= all.examples[e] && all.examples[e] < shape.example_count && 0 <= all.labels[e] &&
                all.labels[e] < shape.class_count,
            "exemplar ", e, " belongs to an example or a class that the model lacks");
    require(voters <= left / size, "the array directions is too short");
    left -= voters * size;
    anchor_total += size;
    voter_total += voters;
  }
  require(left == 0, "the array directions is too long");
  all.means = arrays.vector<float>("centres", anchor_total);
  all.absent = arrays.vector<float>("absents", anchor_total);
  all.remoteness = arrays.vector<float>("remoteness", anchor_total);
  all.alphas = arrays.vector<float>("says", voter_total);
  all.biases = arrays.vector<float>("biases", voter_total);
  return all;
}

}  // namespace

NamedArrays BoostedScorer::arrays() const {
  NamedArrays out;
  out.put("channels", matching_.channels);
  out.put("spans", matching_.spans);

  const FeatureSets anchors = concatenate(anchors_);
  Matrix<Index> counts(std::ssize(anchors_), exemplars_.size());
  for (Index set = 0; set < anchors.size(); ++set) counts.values[set] = anchors.row_count(set);
  out.put("anchor_counts", std::move(counts));
  out.arrays["anchors"] = {anchors.element == Element::uint8 ? 'u' : 'f',
                           size_of(anchors.element),
                           {anchors.row_count(), anchors.dimension},
                           anchors.descriptors};

  out.put("examples", exemplars_.examples);
  out.put("labels", exemplars_.labels);
  out.put("voter_counts", exemplars_.voter_counts);
  out.put("centres", exemplars_.means);
  out.put("absents", exemplars_.absent);
  out.put("remoteness", exemplars_.remoteness);
  out.put("weights", exemplars_.weights);
  out.put("says", exemplars_.alphas);
  out.put("biases", exemplars_.biases);
  out.put("directions", exemplars_.directions);
  out.put("class_biases", biases_);
  levels_.save(out);
  return out;
}

std::shared_ptr<const Scorer> BoostedScorer::load(const NamedArrays& arrays,
                                                  const ScorerShape& shape, Votes votes) {
  Matching matching = load_matching(arrays);
  const auto load_typed =
      shape.element == Element::uint8 ? load_anchors<std::uint8_t> : load_anchors<float>;
  std::vector<FeatureSets> anchors = load_typed(
      arrays, matching.channel_count(), matching.row_length(shape.element, shape.dimension));
  Exemplars exemplars = load_exemplars(arrays, anchors, shape);
  return std::make_shared<BoostedScorer>(shape, votes, std::move(matching), std::move(anchors),
                                         std::move(exemplars),
                                         arrays.vector<float>("class_biases", shape.class_count),
                                         LevelsTerm(arrays, shape.class_count));
}

}  // namespace relspace
