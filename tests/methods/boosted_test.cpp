#include "base/random.hpp"
#include "host/methods/boosted/matching.hpp"
#include "host/methods/boosted/space_table.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/methods.hpp"

namespace relspace {
namespace {

constexpr Index dimension = 6;

struct Data {
  Index sets = 48;
  int classes = 3;
  double signal = 40;     // How far apart the classes' descriptors lie, beside noise of 12.
  bool gaps = true;       // Every fifth set lacks channel 7.
  float unit_of_7 = 1;    // Multiplies the descriptors of channel 7.
  bool by_place = false;  // Descriptors tell nothing; each class keeps to a band of the image.

  // Ragged, with the channels 3 and 7. Set i is of class i % classes.
  template <class T>
  FeatureSets make() const {
    Random random(1);
    std::vector<T> values;
    std::vector<Index> offsets{0};
    std::vector<std::int32_t> channels;
    std::vector<float> positions;
    for (Index set = 0; set < sets; ++set) {
      const Index rows = 8 + random.below(9);
      for (Index row = 0; row < rows; ++row) {
        const bool seven = row % 2 == 1 && !(gaps && set % 5 == 0);
        Random part(by_place ? 0 : set % classes, row % 4);
        for (Index d = 0; d < dimension; ++d) {
          const double value = 128 + signal * part.normal() + 12 * random.normal();
          values.push_back(std::clamp(value, 0.0, 255.0) * (seven ? unit_of_7 : 1));
        }
        channels.push_back(seven ? 7 : 3);
        positions.push_back(
            100 * (by_place ? (set % classes + random.uniform()) / classes : random.uniform()));
        positions.push_back(100 * random.uniform());
      }
      offsets.push_back(offsets.back() + rows);
    }
    FeatureSets result = FeatureSets::of<T>(std::move(values), dimension, std::move(offsets));
    result.channels = std::move(channels);
    result.positions = std::move(positions);
    result.sizes = std::vector<float>(2 * sets, 100);
    return result;
  }

  Examples first(Index count) const {
    Examples examples{.sets = first_indices(count), .class_count = classes};
    for (const Index set : examples.sets) {
      examples.labels.push_back(set % classes);
      examples.groups.push_back(set);
    }
    return examples;
  }
};

std::shared_ptr<const Method> boosted(const Settings& settings = {}) {
  return method_named("boosted", settings);
}

// Trains on `examples`, which are the first sets of the pool, and tests on the others.
Fit fit(const FeatureSets& pool, const Examples& examples, const Settings& settings = {},
        int fits = 1, const Execution& execution = {}) {
  return run_job(execution, [&](const Job& job) {
    const std::vector<Index> all = first_indices(pool.size());
    return boosted(settings)
        ->learner(pool, fits, job)
        ->fit(examples, std::span(all).subspan(examples.size()));
  });
}

// Row i is of class i % columns.
double accuracy(const Matrix<float>& scores) {
  double right = 0;
  for (Index i = 0; i < scores.rows; ++i) {
    const auto row = scores.row(i);
    EXPECT_TRUE(std::ranges::all_of(row, [](float score) { return std::isfinite(score); }));
    right += std::ranges::max_element(row) - row.begin() == i % scores.columns ? 1 : 0;
  }
  return right / scores.rows;
}

TEST(SpaceTable, HoldsTheNearestDistanceWithinEachChannel) {
  const Job job;
  const FeatureSets sets = Data{}.make<std::uint8_t>();
  const Matching matching = Matching::fit(sets, first_indices(sets.size()), 0);
  const std::vector<FeatureSets> split = matching.split(sets);
  constexpr Index first = 4;
  constexpr Index count = 37;
  std::vector<Index> exemplars(count);
  std::iota(exemplars.begin(), exemplars.end(), first);
  Stage stage(job, "", count);
  const SpaceTable table(select(split, exemplars), pack(split, job.backend()), first, job, stage);

  const auto rows = sets.rows<std::uint8_t>();
  const auto nearest = [&](Index anchor, Index target) {
    double least = INFINITY;
    for (Index row = sets.offsets[target]; row < sets.offsets[target + 1]; ++row) {
      double square = 0;
      for (Index d = 0; d < dimension; ++d) square += std::pow(rows(anchor, d) - rows(row, d), 2);
      if (sets.channels[row] == sets.channels[anchor]) least = std::min(least, square);
    }
    return static_cast<float>(std::sqrt(least));
  };
  for (const Index set : exemplars) {
    for (Index target = 0; target < sets.size(); ++target) {
      std::vector<float> expected;
      for (const int channel : {3, 7}) {
        for (Index row = sets.offsets[set]; row < sets.offsets[set + 1]; ++row) {
          if (sets.channels[row] == channel) expected.push_back(nearest(row, target));
        }
      }
      const DeviceMatrix<float> found(job.backend(), 1, std::ssize(expected));
      job.backend().run(ReadSpaces{table.select(std::vector{set - first}, {&target, 1}), found});
      ASSERT_EQ(found.download().values, expected) << set << " to " << target;
    }
  }
}

TEST(Boosted, LearnsBytesAndFloatsWithChannelsMissing) {
  const Data data;
  for (const FeatureSets& pool : {data.make<std::uint8_t>(), data.make<float>()}) {
    for (const Settings& settings :
         {Settings{}, {{"votes", "sign"}, {"linear", "0"}}, {{"anchors", "3"}, {"spaces", "4"}}}) {
      const Fit result = fit(pool, data.first(30), settings);
      EXPECT_GE(accuracy(result.test_scores), 0.9);
      EXPECT_GE(accuracy(result.held_out), 0.9);
    }
  }
}

TEST(Boosted, TheLinearTermAloneLearnsToo) {
  const Data data{.gaps = false};
  const Fit result = fit(data.make<float>(), data.first(30), {{"linear", "1000"}});
  EXPECT_GE(accuracy(result.test_scores), 0.9);
  EXPECT_GE(accuracy(result.held_out), 0.9);
  EXPECT_GT(result.test_scores(0, 0), 100);
  EXPECT_GT(result.held_out(0, 0), 100);
}

TEST(Boosted, GivesTheSameModelWhateverTheTablesMemoryAndThreads) {
  const Data data{.signal = 8};
  for (const FeatureSets& pool : {data.make<std::uint8_t>(), data.make<float>()}) {
    for (const Settings& settings : {Settings{}, {{"position", "0.3"}, {"anchors", "6"}}}) {
      const Fit plain = fit(pool, data.first(36), settings);
      for (const Fit& other :
           {fit(pool, data.first(36), settings, 10),
            fit(pool, data.first(36), settings, 10, {.memory = 100'000}),
            fit(pool, data.first(36), settings, 1, {.threads = 1, .memory = 1})}) {
        EXPECT_EQ(other.test_scores, plain.test_scores);
        EXPECT_EQ(other.held_out, plain.held_out);
      }
    }
  }
}

TEST(Boosted, FitsNothingOnTheRestOfThePool) {
  const Data data{.signal = 8};
  const FeatureSets pool = data.make<float>();
  const FeatureSets foreign = Data{.unit_of_7 = 1000}.make<float>();
  const Settings settings{{"position", "0.3"}};
  const Fit alone = fit(pool.slice(0, 30), data.first(30), settings);
  const Fit among =
      fit(concatenate(std::vector{pool.slice(0, 30), foreign}), data.first(30), settings, 20);
  EXPECT_EQ(among.scorer->scores(pool, Job()), alone.scorer->scores(pool, Job()));
}

TEST(Boosted, HeldOutScoresAreAtChanceWhenTwinsShareAGroup) {
  // Each set is there twice, and the labels mean nothing.
  const Data data{.sets = 60, .signal = 0};
  const FeatureSets pool = concatenate(std::vector(2, data.make<float>()));
  Examples examples = data.first(120);
  EXPECT_GT(accuracy(fit(pool, examples).held_out), 0.7);
  for (int& group : examples.groups) group %= 60;
  EXPECT_LT(accuracy(fit(pool, examples).held_out), 0.5);
}

TEST(Boosted, OneExampleAClassIsEnoughButHoldsNothingOut) {
  for (const int classes : {2, 3}) {
    const Data data{.classes = classes, .gaps = false};
    const Fit result = fit(data.make<std::uint8_t>(), data.first(classes));
    EXPECT_GE(accuracy(result.test_scores), 0.9);
    EXPECT_THAT(result.held_out.values, testing::Each(testing::IsNan()));
  }
}

TEST(Boosted, IdenticalExamplesGiveAModelThatAbstains) {
  const FeatureSets pool = concatenate(std::vector(6, Data{}.make<float>().slice(1, 1)));
  const Fit result = fit(pool, Data{.classes = 2}.first(4));
  const auto loaded = boosted()->load(result.scorer->arrays(), {Element::float32, dimension, 2, 4});
  EXPECT_THAT(loaded->scores(pool, Job()).values, testing::Each(0));
}

TEST(Boosted, TheUnitsOfAChannelDoNotMatter) {
  const Data data{.signal = 8};
  const Fit plain = fit(data.make<float>(), data.first(30), {{"position", "0.2"}});
  for (const float unit : {0x1p-30F, 0x1p30F}) {
    const FeatureSets scaled = Data{.signal = 8, .unit_of_7 = unit}.make<float>();
    EXPECT_THAT(fit(scaled, data.first(30), {{"position", "0.2"}}).test_scores.values,
                testing::Pointwise(testing::FloatNear(1e-4), plain.test_scores.values));
  }
}

TEST(Boosted, PositionsTellWhatDescriptorsCannot) {
  const Data data{.sets = 90, .by_place = true};
  for (const FeatureSets& pool : {data.make<std::uint8_t>(), data.make<float>()}) {
    EXPECT_LT(accuracy(fit(pool, data.first(30)).test_scores), 0.6);
    EXPECT_GT(accuracy(fit(pool, data.first(30), {{"position", "2"}}).test_scores), 0.9);
  }
}

TEST(Boosted, SetsWithoutWhatTheMatchNeedsAreRefused) {
  const FeatureSets pool = Data{}.make<float>();
  const Fit result = fit(pool, Data{}.first(12), {{"position", "0.3"}});
  FeatureSets bare = pool;
  bare.positions = {};
  EXPECT_THAT(error_of([&] { result.scorer->scores(bare, Job()); }), Mentions("no positions"));
  bare.channels = {};
  EXPECT_THAT(error_of([&] { result.scorer->scores(bare, Job()); }), Mentions("no channels"));
}

TEST(Boosted, EvidenceAddsUpToTheScore) {
  const Job job;
  const Data data{.signal = 8};
  const FeatureSets pool = data.make<std::uint8_t>();
  for (const char* votes : {"tanh", "sign"}) {
    const Fit result = fit(pool, data.first(30), {{"votes", votes}, {"position", "0.1"}});
    for (Index i = 0; i < 6; ++i) {
      const int label = i % 3;
      const Evidence evidence = *result.scorer->evidence(pool.slice(30 + i, 1), label, job);
      double by_spots = evidence.baseline;
      for (const Evidence::Spot& spot : evidence.spots) by_spots += spot.value;
      const double by_examples =
          std::reduce(evidence.by_example.begin(), evidence.by_example.end(), evidence.baseline);
      EXPECT_NEAR(by_spots, result.test_scores(i, label), 1e-4);
      EXPECT_NEAR(by_examples, result.test_scores(i, label), 1e-4);
    }
  }
}

TEST(Boosted, EvidenceLiesOnTheOneDescriptorThatTellsTheClass) {
  // Rows 0 to 3 are the same in every set. Row 4 tells the class, and lies at x = 4.
  Random random(3);
  std::vector<float> values;
  std::vector<float> positions;
  std::vector<Index> offsets{0};
  for (int set = 0; set < 21; ++set) {
    for (int row = 0; row < 5; ++row) {
      values.push_back(100 * row + (row == 4 ? 20 * (set % 2) : 0) + random.normal());
      positions.insert(positions.end(), 2, row);
    }
    offsets.push_back(offsets.back() + 5);
  }
  FeatureSets pool = FeatureSets::of<float>(values, 1, offsets);
  pool.positions = positions;
  const Fit result = fit(pool, Data{.classes = 2}.first(20));
  const Evidence evidence = *result.scorer->evidence(pool.slice(20, 1), 0, Job());
  const Evidence::Spot best = std::ranges::max(evidence.spots, {}, &Evidence::Spot::value);
  EXPECT_EQ(best.x, 4);
  EXPECT_GT(best.value, 0.5);
}

TEST(BoostedModel, KeepsTheChosenExemplarsAloneAndScoresTheSame) {
  const Data data{.signal = 8};
  for (const FeatureSets& pool : {data.make<std::uint8_t>(), data.make<float>()}) {
    const Fit result = fit(pool, data.first(30), {{"rounds", "2"}, {"position", "1.5"}});
    const NamedArrays arrays = result.scorer->arrays();
    Index rows = 0;
    for (const Index example : arrays.vector<Index>("examples")) rows += pool.row_count(example);
    EXPECT_LE(arrays.vector<Index>("examples").size(), 3 * 2);
    EXPECT_EQ(arrays.arrays.at("anchors").shape[0], rows);
    const auto loaded = boosted()->load(arrays, {pool.element, dimension, 3, 30});
    EXPECT_EQ(loaded->scores(pool.slice(30, 18), Job()), result.test_scores);
  }
}

TEST(BoostedModel, DamagedArraysAreRefused) {
  const NamedArrays whole = fit(Data{}.make<float>(), Data{}.first(12)).scorer->arrays();
  const auto load = [](const NamedArrays& arrays) {
    boosted()->load(arrays, {Element::float32, dimension, 3, 12});
  };
  EXPECT_NO_THROW(load(whole));
  for (const auto& [name, stored] : whole.arrays) {
    NamedArrays damaged = whole;
    StoredArray& array = damaged.arrays[name];
    array.bytes = array.bytes.slice(0, array.bytes.size() / array.shape[0] * (array.shape[0] - 1));
    --array.shape[0];
    EXPECT_THROW(load(damaged), Error) << name << " cut short";
    damaged.arrays.erase(name);
    EXPECT_THROW(load(damaged), Error) << name << " missing";
    if (name == "channels") continue;  // Any numbers may be channels.
    damaged.arrays[name] = stored;
    damaged.arrays[name].bytes = std::vector(stored.bytes.size(), std::byte{0xff});
    EXPECT_THROW(load(damaged), Error) << name << " of -1 or NaN";
    if (stored.kind == 'f') continue;
    damaged.arrays[name].bytes = std::vector(stored.bytes.size(), std::byte{0x7f});
    EXPECT_THROW(load(damaged), Error) << name << " huge";
  }
}

}  // namespace
}  // namespace relspace
