#include <gmock/gmock.h>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "tests/features/drawing.hpp"

namespace relspace {
namespace {

using testing::ElementsAre;

const std::vector<std::string> all_kinds = {"geometric-blur", "sift", "dense-sift"};

TEST(Describe, BringsTheImageToTheAreaAskedFor) {
  NEEDS_IMAGES();
  const std::string image = ppm(160, 90, ripples);
  const ExtractedImage larger = extract_content(image, {.pixels = 57'600});
  EXPECT_EQ(larger.outcome.scale, 2);
  EXPECT_THAT(listed(larger.sets.sizes), ElementsAre(320, 180));
  EXPECT_EQ(extract_content(image, {.pixels = 57'600, .enlarge = false}).outcome.scale, 1);
  EXPECT_THAT(listed(extract_content(image, {.pixels = 3600}).sets.sizes), ElementsAre(80, 45));
}

TEST(Describe, GivesTheSameBytesOnAnyThread) {
  NEEDS_IMAGES();
  const std::string image = ppm(120, 90, ripples);
  const FeatureOptions options{.kinds = all_kinds, .enlarge = false};
  const FeatureSets first = extract_content(image, options).sets;
  parallel_for(6, [&](Index) {
    const FeatureSets again = extract_content(image, options).sets;
    EXPECT_EQ(listed(again.descriptors), listed(first.descriptors));
    EXPECT_EQ(listed(again.positions), listed(first.positions));
  });
}

TEST(Describe, SeveralKindsArePaddedAndKeepChannelsOfTheirOwn) {
  NEEDS_IMAGES();
  const std::string image = ppm(120, 90, ripples);
  const FeatureSets all = extract_content(image, {.kinds = all_kinds, .colours = true}).sets;
  all.check_shapes("all");
  ASSERT_EQ(all.dimension, 204);
  Index row = 0;
  int first_channel = 0;
  for (const std::string& kind : all_kinds) {
    const FeatureSets one = extract_content(image, {.kinds = {kind}}).sets;
    for (Index i = 0; i < one.row_count(); ++i, ++row) {
      const auto alone = one.rows<std::uint8_t>().row(i);
      std::vector<std::uint8_t> expected(alone.begin(), alone.end());
      expected.resize(204);
      ASSERT_TRUE(std::ranges::equal(all.rows<std::uint8_t>().row(row), expected)) << kind;
      ASSERT_EQ(all.channels[row], first_channel + one.channels[i]) << kind;
    }
    first_channel = all.channels[row - 1] + 1;
  }
  EXPECT_EQ(row, all.row_count());
}

TEST(Describe, ColoursAreCielabByQuarter) {
  NEEDS_IMAGES();
  // The one grid point is (19, 19). Its own row and column belong to the quarters on both sides.
  const FeatureOptions options{
      .kinds = {"dense-sift"}, .enlarge = false, .colours = true, .bins = {12}, .steps = {99}};
  const auto colours = [&](Rgb top_right) {
    const auto pixel = [&](int x, int y) { return x > 19 && y < 19 ? top_right : grey(119); };
    return listed(extract_content(ppm(44, 44, pixel), options).sets.colours);
  };
  // Grey 119 has L = 50.0. Red has L, a, b = 53.2, 80.1, 67.2, and fills 24 x 19 of 25 x 20 pixels.
  EXPECT_THAT(colours({255, 0, 0}),
              ElementsAre(128, 128, 128, 135, 201, 189, 128, 128, 128, 128, 128, 128));
  EXPECT_THAT(colours(grey(255)),
              ElementsAre(128, 128, 128, 244, 128, 128, 128, 128, 128, 128, 128, 128));
}

TEST(Describe, CopiesAreTheSetsOfTheTurnedImages) {
  NEEDS_IMAGES();
  FeatureOptions options{.kinds = {"dense-sift"}, .enlarge = false};
  const auto set_of = [&](int width, int height, const std::function<Rgb(int, int)>& pixel) {
    return listed(extract_content(ppm(width, height, pixel), options).sets.descriptors);
  };
  const auto original = set_of(80, 60, ripples);
  const auto mirrored = set_of(80, 60, [](int x, int y) { return ripples(79 - x, y); });
  const auto upside_down = set_of(80, 60, [](int x, int y) { return ripples(x, 59 - y); });
  const auto half_turn = set_of(80, 60, [](int x, int y) { return ripples(79 - x, 59 - y); });
  const auto quarter_turn = set_of(60, 80, [](int x, int y) { return ripples(79 - y, x); });
  const auto copies = [&](const char* augment) {
    options.augment = augment;
    const FeatureSets sets = extract_content(ppm(80, 60, ripples), options).sets;
    std::vector<std::vector<std::byte>> each(sets.size());
    for (Index i = 0; i < sets.size(); ++i) each[i] = listed(sets.slice(i, 1).descriptors);
    return each;
  };
  EXPECT_THAT(copies("mirror"), ElementsAre(original, mirrored));
  EXPECT_THAT(copies("flips"), ElementsAre(original, mirrored, upside_down, half_turn));
  const auto turned = copies("rotations");
  ASSERT_EQ(turned.size(), 12);
  EXPECT_EQ(turned[3], quarter_turn);
  EXPECT_EQ(turned[6], half_turn);
}

TEST(Describe, RotationsAddNoEdgesAtTheBorder) {
  NEEDS_IMAGES();
  const auto spot = [](int x, int y) { return grey(std::hypot(x - 60, y - 45) < 12 ? 20 : 180); };
  const FeatureSets sets =
      extract_content(ppm(120, 90, spot), {.enlarge = false, .augment = "rotations"}).sets;
  ASSERT_EQ(sets.size(), 12);
  for (Index set = 0; set < sets.size(); ++set) {
    for (Index row = sets.offsets[set]; row < sets.offsets[set + 1]; ++row) {
      ASSERT_LT(std::hypot(sets.positions[2 * row] - sets.sizes[2 * set] / 2,
                           sets.positions[2 * row + 1] - sets.sizes[2 * set + 1] / 2),
                28);
    }
  }
}

TEST(Describe, AnyShapeAndSettingGivesPointsInsideTheImageOrAnError) {
  NEEDS_IMAGES();
  Random random(7);
  int described = 0;
  for (int trial = 0; trial < 60; ++trial) {
    const int width = 1 + static_cast<int>(random.below(trial % 2 == 0 ? 40 : 200));
    const int height = 1 + static_cast<int>(random.below(trial % 2 == 0 ? 200 : 40));
    const FeatureOptions options{.kinds = {all_kinds[trial % 3]},
                                 .pixels = 4096,
                                 .enlarge = random.below(2) == 0,
                                 .augment = trial % 5 == 0 ? "rotations" : "none",
                                 .colours = true,
                                 .keypoints = 8 + random.below(50),
                                 .radii = {4 + 496 * random.uniform(), 4 + 20 * random.uniform()},
                                 .bins = {2 + 6 * random.uniform(), 64},
                                 .steps = {1 + 9 * random.uniform(), 256}};
    try {
      const FeatureSets sets = extract_content(ppm(width, height, ripples), options).sets;
      sets.check_shapes("sets");
      for (Index set = 0; set < sets.size(); ++set) {
        ASSERT_GT(sets.row_count(set), 0);
        for (Index i = 2 * sets.offsets[set]; i < 2 * sets.offsets[set + 1]; ++i) {
          ASSERT_TRUE(sets.positions[i] >= 0 && sets.positions[i] < sets.sizes[2 * set + i % 2]);
        }
      }
      ++described;
    } catch (const ImageError& error) {
      EXPECT_THAT(error.what(), testing::ContainsRegex("too small|no features"));
    }
  }
  EXPECT_GT(described, 25);
}

}  // namespace
}  // namespace relspace
