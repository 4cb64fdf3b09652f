#include "host/methods/joint/options.hpp"

#include "host/methods/joint/scorer.hpp"

namespace relspace {
namespace {

class Joint : public Method {
 public:
  explicit Joint(joint::Options options) : options_(std::move(options)) {}

  std::unique_ptr<Learner> learner(const FeatureSets& pool, int /*fits*/,
                                   const Job& job) const override {
    return joint::make_learner(pool, options_, job);
  }
  std::shared_ptr<const Scorer> load(const NamedArrays& arrays,
                                     const ScorerShape& shape) const override {
    return std::make_shared<const joint::JointScorer>(arrays, shape);
  }

 private:
  joint::Options options_;
};

}  // namespace

// docs/joint.md has the measurements behind these grids.
FeatureOptions JointOptions::default_features(Effort effort) {
  using Grids = std::vector<double>;
  return {.kinds = {"dense-sift"},
          .colours = true,
          .bins = by_effort<Grids>(effort, {5, 9, 13}, {4, 6, 9, 13}, {4, 6, 9, 13}),
          .steps = by_effort<Grids>(effort, {11, 12, 14}, {8, 8, 10, 12}, {6, 6, 8, 9})};
}

void declare(Fields& fields, JointOptions& options) {
  declare_common(fields, options);
  fields.choices("views", options.views, JointOptions().views);
  fields.flag("mirror", options.mirror);
  fields.integer("anchors", options.anchors, 1, 1 << 20);
  fields.integer("components", options.components, 4, 4096);
  fields.integer("landmarks", options.landmarks, 2, 16'384);
}

std::unique_ptr<Method> make_method(const JointOptions& options, const Extraction& extraction) {
  return std::make_unique<Joint>(joint::Options{options, extraction.kind() == "dense-sift"});
}

}  // namespace relspace
