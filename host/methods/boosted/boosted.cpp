#include "host/methods/boosted/boosted.hpp"

#include "base/picked.hpp"
#include "base/text.hpp"
#include "host/learn/folds.hpp"
#include "host/learn/size_offsets.hpp"
#include "host/methods/boosted/linear_term.hpp"
#include "host/methods/boosted/pool_spaces.hpp"
#include "host/methods/boosted/scorer.hpp"
#include "host/runtime/sets_builder.hpp"

namespace relspace {
namespace {

constexpr int fold_count = 3;

// One boosting of each class. The held-out examples lend it neither their labels nor their spaces;
// only the PCA, which sees no labels, is shared by all.
struct Split {
  std::vector<Index> training;
  std::vector<Index> held_out;
};

// First the split that holds nothing out, then the folds. An example whose class has nothing left
// to train on is in neither list.
std::vector<Split> make_splits(const Examples& examples, std::uint64_t seed) {
  const std::vector<int> folds =
      assign_folds(examples.labels, examples.groups, fold_count, Random(seed));
  std::vector<Split> splits{{first_indices(examples.size())}};
  for (int fold = 0; fold < fold_count; ++fold) {
    Split split;
    std::vector<bool> trained(examples.class_count);
    for (Index i = 0; i < examples.size(); ++i) {
      (folds[i] == fold ? split.held_out : split.training).push_back(i);
      if (folds[i] != fold) trained[examples.labels[i]] = true;
    }
    std::erase_if(split.held_out, [&](Index i) { return !trained[examples.labels[i]]; });
    const bool two_classes = std::count(trained.begin(), trained.end(), true) >= 2;
    if (two_classes && !split.held_out.empty()) splits.push_back(std::move(split));
  }
  return splits;
}

// What is kept of boosting one class on one split, once its spaces are gone.
struct Chosen {
  std::vector<Exemplar> exemplars;  // Only for the split that holds nothing out.
  Remoteness remoteness;            // From those of them that take part in the linear term.
};

Exemplar exemplar_of(const ClassSpaces& spaces, Index space,
                     std::span<const WeakLearner> learners) {
  const ReducedSpace& reduced = spaces.reduced[space];
  Exemplar exemplar{spaces.exemplars[space], spaces.label, reduced.origin, {}, reduced.remoteness};
  for (const WeakLearner& learner : learners) {
    if (learner.space != space) continue;
    exemplar.voters.push_back({reduced.expand(learner.discriminant), learner.alpha});
  }
  return exemplar;
}

// Gives the exemplars their weights in the linear term; those that took no part get zeros.
std::vector<Exemplar> weighted_exemplars(std::span<Chosen> classes, const LinearFit& term) {
  std::vector<Exemplar> all;
  Index row = 0;
  for (Chosen& chosen : classes) {
    for (size_t e = 0; e < chosen.exemplars.size(); ++e) {
      std::vector<float>& weights = all.emplace_back(std::move(chosen.exemplars[e])).weights;
      weights.resize(classes.size());
      if (e < chosen.remoteness.size()) std::ranges::copy(term.weights.row(row++), weights.begin());
    }
  }
  return all;
}

class BoostedLearner : public Learner {
 public:
  BoostedLearner(const FeatureSets& pool, int fits, const BoostedOptions& options, const Job& job)
      : pool_(pool), options_(options), job_(job), spaces_(pool, fits, options, job) {}

  Fit fit(const Examples& examples, std::span<const Index> test_sets) override {
    Fit fit{.held_out = {examples.size(), examples.class_count, NAN}};
    const std::vector<Split> splits = make_splits(examples, options_.seed);
    const Index split_count = std::ssize(splits);
    std::vector chosen(split_count, std::vector<Chosen>(examples.class_count));
    spaces_.reduce(examples, examples.class_count, std::ssize(test_sets), [&](auto classes) {
      const Index tasks = std::ssize(classes) * split_count;
      Stage stage(job_, "Boosting", tasks);
      parallel_for(tasks, [&](Index task) {
        const ClassSpaces& spaces = classes[task / split_count];
        const Index s = task % split_count;
        chosen[s][spaces.label] = choose(spaces, examples, splits[s], fit.held_out, stage);
        stage.advance();
      });
    });
    std::vector<LinearFit> terms(splits.size());
    for (Index s = 0; s < split_count; ++s) {
      terms[s] = linear_term(chosen[s], examples, splits[s], fit.held_out);
    }

    if (options_.offsets) {
      offset_class_sizes(examples.labels, 1 + options_.linear, fit.held_out, terms[0].biases);
    }

    std::vector<Exemplar> exemplars = weighted_exemplars(chosen[0], terms[0]);
    std::vector<Index> sets(exemplars.size());
    for (size_t e = 0; e < sets.size(); ++e) sets[e] = examples.sets[exemplars[e].example];
    const auto scorer = std::make_shared<BoostedScorer>(
        ScorerShape{pool_.element, pool_.dimension, examples.class_count, examples.size()},
        options_.votes, spaces_.matching(), spaces_.anchors(sets), std::move(exemplars),
        terms[0].biases);
    fit.scorer = scorer;
    const std::optional<SpaceTable>& table = spaces_.whole_table();
    fit.test_scores = table ? scorer->scores(*table, sets, test_sets)
                            : scorer->scores(selected(pool_, test_sets, job_.array_budget()), job_);
    fit.notes = {text("Boosting chose ", sets.size(), " of ", examples.size(),
                      " examples; the model keeps their descriptors alone.")};
    return fit;
  }

 private:
  // Boosts, and writes the class's votes for the examples that the split holds out.
  Chosen choose(const ClassSpaces& spaces, const Examples& examples, const Split& split,
                Matrix<float>& held_out, Stage& stage) const {
    const auto learners = boost_class(spaces, examples, split.training, options_, stage);
    for (const Index i : split.held_out) {
      held_out(i, spaces.label) = score_example(spaces, learners, i, options_.votes);
    }
    Chosen chosen;
    for (const Index space : chosen_spaces(learners)) {
      if (split.held_out.empty()) chosen.exemplars.push_back(exemplar_of(spaces, space, learners));
      if (std::ssize(chosen.remoteness) < linear_exemplars(examples.class_count, options_)) {
        chosen.remoteness.push_back(spaces.reduced[space].remoteness_of_examples);
      }
    }
    return chosen;
  }

  // Fits it, and adds it to the scores of the examples that the split holds out.
  LinearFit linear_term(std::span<const Chosen> classes, const Examples& examples,
                        const Split& split, Matrix<float>& held_out) const {
    Remoteness all;
    for (const Chosen& one : classes) std::ranges::copy(one.remoteness, std::back_inserter(all));
    LinearFit term = fit_linear_term(all, examples, split.training, options_, job_);
    for (const Index i : split.held_out) add_linear_term(term, all, i, held_out.row(i));
    return term;
  }

  const FeatureSets& pool_;
  BoostedOptions options_;
  const Job& job_;
  PoolSpaces spaces_;
};

class Boosted : public Method {
 public:
  explicit Boosted(BoostedOptions options) : options_(std::move(options)) {}

  std::unique_ptr<Learner> learner(const FeatureSets& pool, int fits,
                                   const Job& job) const override {
    return std::make_unique<BoostedLearner>(pool, fits, options_, job);
  }
  std::shared_ptr<const Scorer> load(const NamedArrays& arrays,
                                     const ScorerShape& shape) const override {
    return BoostedScorer::load(arrays, shape, options_.votes);
  }

 private:
  BoostedOptions options_;
};

}  // namespace

std::unique_ptr<Method> make_method(const BoostedOptions& options,
                                    const Extraction& /*extraction*/) {
  return std::make_unique<Boosted>(options);
}

std::vector<Index> boosted_summary(const FeatureSets& pool, const Examples& examples,
                                   const BoostedOptions& options, const Job& job) {
  std::vector<Index> summary;
  PoolSpaces(pool, 1, options, job).reduce(examples, 1, 0, [&](auto classes) {
    for (const ClassSpaces& spaces : classes) {
      Stage stage(job, "Boosting", 1);
      const auto learners =
          boost_class(spaces, examples, first_indices(examples.size()), options, stage);
      summary = picked(spaces.exemplars, chosen_spaces(learners));
      stage.advance();
    }
  });
  return summary;
}

}  // namespace relspace
