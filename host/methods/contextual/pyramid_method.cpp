// The contextual method: contextual descriptors, the pyramid match kernel, SVMs one against all.
#include "host/learn/folds.hpp"
#include "host/methods/contextual/pyramid_scorer.hpp"

namespace relspace::contextual {
namespace {

constexpr int inner_folds = 5;

std::vector<std::string> notes_on(const Options& options, const Describer& describer) {
  if (options.reaches.empty()) return {};
  return {text("The reach of the context comes to alpha = ", joined(describer.alphas), ".")};
}

class PyramidLearner : public Learner {
 public:
  PyramidLearner(const FeatureSets& pool, Options options, const Job& job)
      : pool_(pool), options_(std::move(options)), job_(job) {}

  // The inner folds share one vocabulary, which has seen their descriptors but no label.
  Fit fit(const Examples& examples, std::span<const Index> test_sets) override {
    check_memory(svm_bytes(examples.size()), text("SVMs on ", examples.size(), " examples"), job_);
    Matcher matcher = Matcher::fit(pool_, examples.sets, options_, job_);
    const Histograms histograms = matcher.histograms(pool_, examples.sets, job_);
    const std::vector<int> folds =
        assign_folds(examples.labels, examples.groups, inner_folds, Random(options_.seed));
    auto [svms, held_out] = fit_svms(matcher.kernel(histograms, histograms, job_), examples.labels,
                                     folds, options_.svm, job_);
    const auto scorer = std::make_shared<PyramidScorer>(std::move(matcher), histograms, svms, job_);
    return {scorer, std::move(held_out), scorer->scores(pool_, test_sets, job_),
            notes_on(options_, scorer->matcher().describer)};
  }

 private:
  const FeatureSets& pool_;
  Options options_;
  const Job& job_;
};

class PyramidMethod : public Method {
 public:
  explicit PyramidMethod(Options options) : options_(std::move(options)) {}

  std::unique_ptr<Learner> learner(const FeatureSets& pool, int /*fits*/,
                                   const Job& job) const override {
    if (options_.parts > 0) check_context(pool, "the training data");
    return std::make_unique<PyramidLearner>(pool, options_, job);
  }
  std::shared_ptr<const Scorer> load(const NamedArrays& arrays,
                                     const ScorerShape& shape) const override {
    return std::make_shared<PyramidScorer>(arrays, shape);
  }

 private:
  Options options_;
};

}  // namespace
}  // namespace relspace::contextual

namespace relspace {

std::unique_ptr<Method> make_method(const ContextualOptions& options,
                                    const Extraction& /*extraction*/) {
  return std::make_unique<contextual::PyramidMethod>(options);
}

}  // namespace relspace
