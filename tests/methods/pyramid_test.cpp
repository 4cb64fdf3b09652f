#include <gmock/gmock.h>

#include "host/methods/contextual/points.hpp"
#include "tests/support/methods.hpp"

namespace relspace {
namespace {

using testing::ElementsAre;

constexpr Index side = 6;

// Each set is a grid, half of it bright. The classes differ only in whether that is the upper half.
FeatureSets layouts(Index count) {
  Random random(1);
  std::vector<float> rows;
  std::vector<float> positions;
  std::vector<Index> offsets{0};
  for (Index set = 0; set < count; ++set) {
    for (Index i = 0; i < side * side; ++i) {
      const Index row = i / side;
      const bool bright = (row < side / 2) == (set % 2 == 0);
      for (int d = 0; d < 4; ++d) rows.push_back((bright ? 5 : 0) + random.normal());
      positions.insert(positions.end(), {static_cast<float>(i % side), static_cast<float>(row)});
    }
    offsets.push_back(offsets.back() + side * side);
  }
  FeatureSets sets = FeatureSets::of<float>(rows, 4, offsets);
  sets.positions = positions;
  return sets;
}

class Contextual : public testing::Test {
 protected:
  Fit fit(const FeatureSets& sets) const {
    Examples examples{first_indices(12), {}, {}, 2};
    for (int i = 0; i < 12; ++i) {
      examples.labels.push_back(i % 2);
      examples.groups.push_back(i);
    }
    return method->learner(sets, 1, job)->fit(examples, std::vector<Index>{12, 13, 14, 15});
  }

  Job job;
  FeatureSets pool = layouts(16);
  Settings settings{{"reach", "1,2.5"}, {"stride", "2"}, {"prototypes", "8"}};
  std::shared_ptr<const Method> method = method_named("contextual", settings);
  ScorerShape shape{Element::float32, 4, 2, 12};
};

TEST_F(Contextual, TellsLayoutsApart) {
  const Fit fitted = fit(pool);
  for (Index i = 0; i < 12; ++i)
    EXPECT_GT(fitted.held_out(i, i % 2), fitted.held_out(i, 1 - i % 2));
  for (Index i = 0; i < 4; ++i) EXPECT_GT(fitted.test_scores(i, i % 2), 0);
}

TEST_F(Contextual, FitsNothingOnOtherSets) {
  const std::vector parts{pool.slice(0, 12), pool.slice(0, 4)};
  EXPECT_EQ(fit(pool).held_out, fit(concatenate(parts)).held_out);
}

TEST_F(Contextual, ScoresASetAlikeAloneAndAfterLoading) {
  const Fit fitted = fit(pool);
  const auto loaded = method->load(fitted.scorer->arrays(), shape);
  for (Index i = 0; i < 4; ++i) {
    EXPECT_THAT(loaded->scores(pool.slice(12 + i, 1), job).values,
                ElementsAre(fitted.test_scores(i, 0), fitted.test_scores(i, 1)));
  }
}

TEST_F(Contextual, EvidenceAddsUpToTheScore) {
  const Fit fitted = fit(pool);
  const Evidence evidence = *fitted.scorer->evidence(pool.slice(13, 1), 1, job);
  double of_spots = evidence.baseline;
  for (const Evidence::Spot& spot : evidence.spots) of_spots += spot.value;
  EXPECT_NEAR(of_spots, fitted.test_scores(1, 1), 1e-4);
  EXPECT_NEAR(
      std::accumulate(evidence.by_example.begin(), evidence.by_example.end(), evidence.baseline),
      fitted.test_scores(1, 1), 1e-4);
}

TEST_F(Contextual, RefusesDamagedArrays) {
  const NamedArrays sound = fit(pool).scorer->arrays();
  const auto expect_refusal = [&]<class T>(const std::string& name, Index at, T value) {
    std::vector<T> values = sound.vector<T>(name);
    values[at] = value;
    NamedArrays damaged = sound;
    damaged.put(name, values);
    EXPECT_THROW(method->load(damaged, shape), Error) << name;
  };
  expect_refusal("tree0_children", 1, 0);
  expect_refusal("tree6_children", 1, 1 << 30);
  expect_refusal("tree1_gains", 2, -1);
  expect_refusal("context_parts", 0, 2);
  expect_refusal("support", 0, Index{12});
  expect_refusal("stride", 0, Index{0});
  expect_refusal("alphas", 1, -1.0F);
}

TEST(Points, ThinningKeepsEveryOtherRowAndColumn) {
  const std::vector<Index> first{0};
  EXPECT_THAT(contextual::thinned(layouts(1), first, 2)[0].points,
              ElementsAre(0, 2, 4, 12, 14, 16, 24, 26, 28));
  FeatureSets crossed =
      FeatureSets::of<float>(std::vector<float>{0, 0}, 1, std::vector<Index>{0, 2});
  crossed.positions = std::vector<float>{0, 1, 1, 0};
  EXPECT_THAT(contextual::thinned(crossed, first, 2)[0].points, ElementsAre(0, 1));
}

}  // namespace
}  // namespace relspace
