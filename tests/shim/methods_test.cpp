// The methods boosted and contextual on the CUDA back end: what they give, and how often they wait.
#include <gmock/gmock.h>

#include "base/random.hpp"
#include "kernels/cuda/backend.hpp"
#include "tests/shim/machine.hpp"
#include "tests/support/methods.hpp"

namespace relspace {
namespace {

using testing::FloatNear;
using testing::Pointwise;

constexpr int classes = 3;
constexpr Index dimension = 16;

// Set i is of class i % classes. It has 20 to 23 points, in two channels.
FeatureSets sets_of(Index count) {
  Random random(1);
  std::vector<std::uint8_t> values;
  std::vector<Index> offsets{0};
  std::vector<std::int32_t> channels;
  std::vector<float> positions;
  for (Index set = 0; set < count; ++set) {
    offsets.push_back(offsets.back() + 20 + set % 4);
    for (Index row = 0; row < 20 + set % 4; ++row) {
      Random part(set % classes, row % 5);
      for (Index d = 0; d < dimension; ++d)
        values.push_back(60 + part.below(20) + random.below(100));
      channels.push_back(row % 2);
      for (int axis = 0; axis < 2; ++axis) positions.push_back(100 * random.uniform());
    }
  }
  FeatureSets sets =
      FeatureSets::of<std::uint8_t>(std::move(values), dimension, std::move(offsets));
  sets.channels = std::move(channels);
  sets.positions = std::move(positions);
  return sets;
}

struct Traffic {
  Index waits = 0;
  Index downloads = 0;
  Index downloaded_bytes = 0;
};

Traffic traffic_of(const std::function<void()>& work) {
  shim::machine.waits.clear();
  shim::machine.downloads.clear();
  work();
  const std::vector<Index>& downloads = shim::machine.downloads;
  Traffic traffic{0, std::ssize(downloads), std::reduce(downloads.begin(), downloads.end())};
  for (const auto& [stream, count] : shim::machine.waits) traffic.waits += count;
  return traffic;
}

class OnShim : public testing::Test {
 protected:
  static std::shared_ptr<const Backend> open() {
    shim::machine = {.fill = 0xff};
    return cuda::make_driver()->open({0}, nullptr);
  }

  void SetUp() override { gpu.backend(); }  // Its first use waits for the caller's stream.

  static Fit fit(const Method& method, Index count, const Job& job) {
    Examples examples{.sets = first_indices(count), .class_count = classes};
    for (int i = 0; i < count; ++i) {
      examples.labels.push_back(i % classes);
      examples.groups.push_back(i);
    }
    const FeatureSets pool = sets_of(count);
    return method.learner(pool, 1, job)->fit(examples, {});
  }

  // The fit and its scores are those of the CPU, and scoring downloads the scores alone.
  void expect_agreement(const Method& method, Index most_scoring_waits) const {
    const Fit on_cpu = fit(method, 18, cpu);
    const Fit on_gpu = fit(method, 18, gpu);
    EXPECT_THAT(on_gpu.held_out.values, Pointwise(FloatNear(0.01), on_cpu.held_out.values));
    const FeatureSets sets = sets_of(30);
    Matrix<float> scores;
    const Traffic scoring = traffic_of([&] { scores = on_gpu.scorer->scores(sets, gpu); });
    EXPECT_THAT(scores.values, Pointwise(FloatNear(0.01), on_cpu.scorer->scores(sets, cpu).values));
    EXPECT_THAT(on_gpu.scorer->scores(sets.slice(29, 1), gpu).values,
                testing::ElementsAreArray(scores.row(29)));
    EXPECT_EQ(scoring.downloads, 1);
    EXPECT_EQ(scoring.downloaded_bytes, sets.size() * classes * sizeof(float));
    EXPECT_LE(scoring.waits, most_scoring_waits);
  }

  Job cpu{{.device = "cpu"}};
  std::shared_ptr<const Backend> backend = open();
  Job gpu{{}, backend};
};

TEST_F(OnShim, BoostedAgreesWithTheCpu) {
  // Packing a channel's anchors waits, and so does freeing them.
  expect_agreement(*method_named("boosted", {{"rounds", "4"}, {"dimensions", "3"}}), 1 + 2 * 5);
}

TEST_F(OnShim, BoostedWaitsTwiceARoundHoweverManySpacesItHas) {
  constexpr Index rounds = 4;
  const auto method = method_named("boosted", {{"rounds", "4"}, {"dimensions", "3"}});
  const Traffic few = traffic_of([&] { fit(*method, 18, gpu); });
  const Traffic many = traffic_of([&] { fit(*method, 36, gpu); });
  // Also the votes of three folds, the chosen spaces, the examples' remoteness, and four
  // linear terms.
  EXPECT_LE(many.downloads, 2 * rounds + 3 + 2 + 4);
  EXPECT_EQ(many.waits, few.waits);
  const Index table_bytes = 36 * sets_of(36).row_count() * sizeof(float);
  EXPECT_LT(many.downloaded_bytes, table_bytes / 4);
}

TEST_F(OnShim, BoostedGivesTheSameBytesInLittleMemory) {
  const auto method = method_named("boosted", {{"rounds", "2"}, {"dimensions", "3"}});
  const Job tight({.memory = 10'000}, backend);
  EXPECT_EQ(fit(*method, 12, tight).held_out, fit(*method, 12, gpu).held_out);
}

#if RELSPACE_PYRAMID_MATCH
const Settings small_trees{
    {"dimensions", "4"}, {"prototypes", "6"}, {"branches", "3"}, {"levels", "3"}};

TEST_F(OnShim, ContextualAgreesWithTheCpu) {
  expect_agreement(*method_named("contextual", small_trees), 1);
}

TEST_F(OnShim, ContextualWaitsForEachLevelOfATreeAndNotForEachNodeOrRound) {
  const auto method = method_named("contextual", small_trees);
  const Traffic traffic = traffic_of([&] { fit(*method, 18, gpu); });
  // Two for the PCA, and two for each k-means: that of the prototypes, and two levels of four
  // trees. Then the kernel, the scores of five folds, and the four trees' counts.
  EXPECT_EQ(traffic.downloads, 2 + 2 * (1 + 2 * 4) + 1 + 5 + 4);
  EXPECT_LE(traffic.waits, traffic.downloads);
}
#endif

}  // namespace
}  // namespace relspace
