#include <relspace/summarize.hpp>

#include "base/picked.hpp"
#include "base/random.hpp"
#include "host/distances/distance_table.hpp"
#include "host/learn/medoids.hpp"
#include "host/methods/boosted/boosted.hpp"
#include "host/workflow/pool.hpp"
#include "host/workflow/recipe.hpp"

namespace relspace {
namespace {

// The items that have features, without augmented copies.
struct Candidates {
  Described usable;
  std::vector<Index> positions;  // In the input.

  Candidates(const Dataset& input, const Settings& extraction, const Job& job) {
    const Described all = describe(input, without_augmentation(extraction), job);
    usable = usable_items(all, job);
    std::vector<Index> originals;
    Index place = 0;
    for (Index item = 0; item < input.size(); ++item) {
      if (all.data.features.row_count(item) == 0) continue;
      if (!all.is_copy(item)) {
        originals.push_back(place);
        positions.push_back(item);
      }
      ++place;
    }
    require(!originals.empty(), input.source, " holds nothing but augmented copies");
    usable = usable.select(originals);
  }

  const FeatureSets& sets() const { return usable.data.features; }

  // The first of each run of identical sets, and all others.
  std::vector<Index> distinct() const {
    std::vector<bool> repeated(positions.size());
    for (const std::vector<Index>& same : identical_sets(usable)) {
      for (size_t i = 1; i < same.size(); ++i) repeated[same[i]] = true;
    }
    std::vector<Index> kept = first_indices(std::ssize(positions));
    std::erase_if(kept, [&](Index set) { return repeated[set]; });
    return kept;
  }
};

Recipe summary_recipe(const Dataset& data, Index count, Settings settings) {
  require<UsageError>(count >= 1, "count is ", count, ", but must be 1 or more");
  require<UsageError>(settings.emplace("method", "boosted").first->second == "boosted",
                      "a summary takes the settings of the method boosted");
  return recipe_for(data, settings);
}

Matrix<float> chamfer_table(const FeatureSets& sets, const Job& job) {
  const Index n = sets.size();
  require(n * n * Index{sizeof(float)} <= job.memory(), "the distances between ", n, " items need ",
          (n * n * sizeof(float) >> 20) + 1, " MB, more than there is; summarize a part of them");
  const DistanceTable chamfer(job, sets, std::make_shared<SetPacker>(sets, job.backend(), false),
                              {.reduce = Reduce::chamfer}, 1);
  Matrix<float> table(n, n);
  Stage stage(job, "Measuring distances", n);
  chamfer.fill({0, n}, {table}, stage);
  return table;
}

// The sets of `first` and then of `second`, as one pool.
FeatureSets joined_sets(const FeatureSets& first, const FeatureSets& second,
                        const std::string& names) {
  require(first.dimension == second.dimension, names, " have descriptors of dimension ",
          first.dimension, " and ", second.dimension);
  if (first.element == second.element) return concatenate(std::vector{first, second});
  return concatenate(
      std::vector{first.converted(Element::float32), second.converted(Element::float32)});
}

}  // namespace

std::vector<Index> summarize(const Dataset& input, Index count, const Settings& settings,
                             const Execution& execution) {
  return run_job(execution, [&](const Job& job) {
    const Recipe recipe = summary_recipe(input, count, settings);
    require<UsageError>(recipe.settings.at("preset") != "paper",
                        "the paper's summary tells images from others: name those with --against");
    const Candidates candidates(input, recipe.extraction, job);
    const std::vector<Index> chosen = greedy_medoids(chamfer_table(candidates.sets(), job), count);
    if (std::ssize(chosen) < count) {
      job.warn(text(input.source, " has only ", chosen.size(), " different items, not ", count));
    }
    return picked(candidates.positions, chosen);
  });
}

std::vector<Index> summarize_against(const Dataset& input, const Dataset& against, Index count,
                                     const Settings& settings, const Execution& execution) {
  return run_job(execution, [&](const Job& job) {
    Settings asked = settings;
    asked.emplace("preset", "paper");
    asked.emplace("pca_steps", "30");  // One class is cheap, so the axes may as well converge.
    // A feature file has its features already, and images must get the same.
    const Recipe recipe = summary_recipe(input.images.empty() ? input : against, count, asked);
    check_same_extraction(against, recipe.extraction, input.source);
    require(!recipe.extraction.empty() || (input.images.empty() && against.images.empty()),
            input.source, " and ", against.source,
            " cannot be compared: one holds images, the other descriptors from elsewhere");
    const Candidates positives(input, recipe.extraction, job);
    const Candidates negatives(against, recipe.extraction, job);
    const std::vector<Index> distinct = positives.distinct();
    const FeatureSets pool = joined_sets(positives.sets().select(distinct), negatives.sets(),
                                         text(input.source, " and ", against.source));

    Examples examples{.sets = first_indices(pool.size()), .class_count = 2};
    for (const Index set : examples.sets) {
      examples.labels.push_back(set < std::ssize(distinct) ? 0 : 1);
      examples.groups.push_back(set);
    }
    SettingsReader reader(recipe.settings);
    const BoostedOptions options = read_boosted_options({.seed = recipe.seed}, reader);
    std::vector<Index> chosen = boosted_summary(pool, examples, options, job);
    require(!chosen.empty(), "nothing tells ", input.source, " from ", against.source);
    if (std::ssize(chosen) < count) {
      job.warn(text("boosting chose only ", chosen.size(), " items of ", input.source, ", not ",
                    count,
                    chosen.size() < distinct.size() ? "; --set rounds=N runs it longer" : ""));
    }
    chosen.resize(std::min(count, std::ssize(chosen)));
    return picked(positives.positions, picked(distinct, chosen));
  });
}

}  // namespace relspace
