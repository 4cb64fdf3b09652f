// The contextual method. A point i with the reduced descriptor x_i gets
//   h_i = a Gibbs distribution over prototypes,   f_i = sum_j exp(-alpha d_ij) h_j   (encoder.hpp)
// Each kind t of f is binned in a vocabulary tree, and two sets with the counts a and b have
//   m_t(a, b) = sum over nodes n of gain_n min(a_n, b_n)                       (pyramid_tree.hpp)
//   k(a, b) = sum_t share_t m_t(a, b) / sqrt(m_t(a, a) m_t(b, b))           (pyramid_matcher.hpp)
// An SVM on k tells each class from the others. Only the SVMs are solved on the host.
#include "host/methods/contextual/pyramid_scorer.hpp"

namespace relspace::contextual {
namespace {

constexpr int inner_folds = 5;  // For the held-out scores. A fold costs only its SVMs.

std::vector<std::string> notes_on(const Options& options, const Encoder& encoder) {
  if (options.reaches.empty()) return {};
  return {text("The reach of the context comes to alpha = ", joined(encoder.alphas), ".")};
}

class PyramidLearner : public Learner {
 public:
  PyramidLearner(const FeatureSets& pool, Options options, const Job& job)
      : pool_(pool), options_(std::move(options)), job_(job) {}

  // The inner folds share one vocabulary, which has seen their descriptors but no label.
  Fit fit(const Examples& examples, std::span<const Index> test_sets) override {
    Matcher matcher = Matcher::fit(pool_, examples.sets, options_, job_);
    const Histograms histograms = matcher.histograms(pool_, examples.sets, job_);
    const std::vector<Split> folds =
        cross_validation(examples.labels, examples.groups, inner_folds, Random(options_.seed));
    auto [svms, held_out] = fit_svms(matcher.kernel(histograms, histograms, job_).download(),
                                     examples.labels, folds, options_.svm, job_);
    const auto scorer = std::make_shared<PyramidScorer>(
        std::move(matcher), histograms, svms, LevelsTerm(pool_, examples, folds, held_out, job_));
    return {scorer, std::move(held_out), scorer->scores(pool_, test_sets, job_),
            notes_on(options_, scorer->matcher().encoder)};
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
