// A boosted model's arrays, for C channels, E exemplars with N anchors in all, and V voters:
//   channels (C or 0), spans (C)           the Matching
//   anchor_counts (C, E), anchors (N, D)   channel by channel, with positions appended
//   examples, labels, voter_counts (E)
//   centres, absents (N)                   exemplar by exemplar: the Origins
//   remoteness (N), weights (E * classes), class_biases (classes)   the linear term
//   alphas, biases (V), directions           exemplar by exemplar; a direction has its anchors'
//   length
#include "base/text.hpp"
#include "host/methods/boosted/scorer.hpp"

namespace relspace {
namespace {

void append(std::vector<float>& all, const std::vector<float>& part) {
  all.insert(all.end(), part.begin(), part.end());
}

// Hands out the values of one array in order.
class Values {
 public:
  Values(const NamedArrays& arrays, std::string name)
      : name_(std::move(name)), values_(arrays.vector<float>(name_)) {}

  std::vector<float> take(Index count) {
    require(count <= std::ssize(values_) - taken_, "the array ", name_, " is too short");
    taken_ += count;
    return {values_.begin() + taken_ - count, values_.begin() + taken_};
  }
  void finish() const {
    require(taken_ == std::ssize(values_), "the array ", name_, " is too long");
  }

 private:
  std::string name_;
  std::vector<float> values_;
  Index taken_ = 0;
};

Matching load_matching(const NamedArrays& arrays) {
  Matching matching{arrays.vector<std::int32_t>("channels"), arrays.vector<float>("spans")};
  require(matching.channel_count() == std::max<Index>(std::ssize(matching.channels), 1) &&
              matching.channel_count() <= Matching::max_channels &&
              std::ranges::min(matching.spans) >= 0,
          "the arrays channels and spans do not describe a matching");
  return matching;
}

template <class T>
ByChannel load_anchors(const NamedArrays& arrays, Index channel_count, Index dimension) {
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
  ByChannel anchors;
  for (Index c = 0; c < channel_count; ++c) {
    anchors.push_back(all.slice(c * counts.columns, counts.columns));
  }
  return anchors;
}

std::vector<Exemplar> load_exemplars(const NamedArrays& arrays, const ByChannel& anchors,
                                     const ScorerShape& shape) {
  const Index count = anchors[0].size();
  const auto examples = arrays.vector<Index>("examples", count);
  const auto labels = arrays.vector<std::int32_t>("labels", count);
  const auto voter_counts = arrays.vector<Index>("voter_counts", count);
  Values centres(arrays, "centres");
  Values absents(arrays, "absents");
  Values remoteness(arrays, "remoteness");
  Values weights(arrays, "weights");
  Values alphas(arrays, "says");
  Values biases(arrays, "biases");
  Values directions(arrays, "directions");

  std::vector<Exemplar> exemplars;
  for (Index e = 0; e < count; ++e) {
    Index size = 0;
    for (const FeatureSets& channel : anchors) size += channel.row_count(e);
    require(size > 0 && voter_counts[e] > 0, "exemplar ", e, " has no anchors or no voters");
    require(0 <= examples[e] && examples[e] < shape.example_count && 0 <= labels[e] &&
                labels[e] < shape.class_count,
            "exemplar ", e, " belongs to an example or a class that the model lacks");
    Exemplar exemplar{examples[e], labels[e], {centres.take(size), absents.take(size)}};
    for (Index v = 0; v < voter_counts[e]; ++v) {
      exemplar.voters.push_back({{directions.take(size), biases.take(1)[0]}, alphas.take(1)[0]});
    }
    exemplar.remoteness = {remoteness.take(size)};
    exemplar.weights = weights.take(shape.class_count);
    exemplars.push_back(std::move(exemplar));
  }
  for (const Values* values :
       {&centres, &absents, &remoteness, &weights, &alphas, &biases, &directions}) {
    values->finish();
  }
  return exemplars;
}

}  // namespace

NamedArrays BoostedScorer::arrays() const {
  NamedArrays out;
  out.put("channels", matching_.channels);
  out.put("spans", matching_.spans);

  const FeatureSets anchors = concatenate(anchors_);
  Matrix<Index> counts(std::ssize(anchors_), std::ssize(exemplars_));
  for (Index set = 0; set < anchors.size(); ++set) counts.values[set] = anchors.row_count(set);
  out.put("anchor_counts", std::move(counts));
  out.arrays["anchors"] = {anchors.element == Element::uint8 ? 'u' : 'f',
                           size_of(anchors.element),
                           {anchors.row_count(), anchors.dimension},
                           anchors.descriptors};

  std::vector<Index> examples, voter_counts;
  std::vector<std::int32_t> labels;
  std::vector<float> centres, absents, remoteness, weights, alphas, biases, directions;
  for (const Exemplar& exemplar : exemplars_) {
    examples.push_back(exemplar.example);
    labels.push_back(exemplar.label);
    voter_counts.push_back(std::ssize(exemplar.voters));
    append(centres, exemplar.origin.centre);
    append(absents, exemplar.origin.absent);
    append(remoteness, exemplar.remoteness.direction);
    append(weights, exemplar.weights);
    for (const auto& [discriminant, alpha] : exemplar.voters) {
      alphas.push_back(alpha);
      biases.push_back(discriminant.bias);
      append(directions, discriminant.direction);
    }
  }
  out.put("examples", std::move(examples));
  out.put("labels", std::move(labels));
  out.put("voter_counts", std::move(voter_counts));
  out.put("centres", std::move(centres));
  out.put("absents", std::move(absents));
  out.put("remoteness", std::move(remoteness));
  out.put("weights", std::move(weights));
  out.put("class_biases", biases_);
  out.put("says", std::move(alphas));
  out.put("biases", std::move(biases));
  out.put("directions", std::move(directions));
  return out;
}

std::shared_ptr<const Scorer> BoostedScorer::load(const NamedArrays& arrays,
                                                  const ScorerShape& shape, Votes votes) {
  Matching matching = load_matching(arrays);
  const auto load_typed =
      shape.element == Element::uint8 ? load_anchors<std::uint8_t> : load_anchors<float>;
  ByChannel anchors = load_typed(arrays, matching.channel_count(),
                                 matching.row_length(shape.element, shape.dimension));
  std::vector<Exemplar> exemplars = load_exemplars(arrays, anchors, shape);
  return std::make_shared<BoostedScorer>(shape, votes, std::move(matching), std::move(anchors),
                                         std::move(exemplars),
                                         arrays.vector<float>("class_biases", shape.class_count));
}

}  // namespace relspace
