#include "host/learn/splits.hpp"

#include <gmock/gmock.h>

#include <set>

#include "base/picked.hpp"

namespace relspace {
namespace {

struct Items {
  std::vector<int> labels;
  std::vector<int> groups;
};

// With `mixed`, a group may hold several classes.
Items random_items(Random random, bool mixed) {
  Items items;
  const int group_count = 3 + random.below(30);
  for (int group = 0; group < group_count; ++group) {
    for (Index left = 1 + random.below(4); left > 0; --left) {
      items.labels.push_back(mixed && random.below(3) == 0 ? random.below(3) : group % 3);
      items.groups.push_back(group);
    }
  }
  return items;
}

std::set<int> distinct(const std::vector<int>& values, const std::vector<Index>& side) {
  const std::vector<int> some = picked(values, side);
  return {some.begin(), some.end()};
}

void expect_sound(const Split& split, const Items& items) {
  EXPECT_EQ(distinct(items.labels, split.training),
            distinct(items.labels, first_indices(std::ssize(items.labels))));
  for (const int group : distinct(items.groups, split.test)) {
    EXPECT_FALSE(distinct(items.groups, split.training).contains(group));
  }
}

TEST(Splits, NoGroupIsOnBothSidesAndEveryClassIsTrained) {
  for (int seed = 0; seed < 100; ++seed) {
    const Items items = random_items(Random(seed), seed % 2 == 0);
    for (const Split& split : cross_validation(items.labels, items.groups, 5, Random(seed))) {
      expect_sound(split, items);
    }
    expect_sound(random_split(items.labels, items.groups, 3, 2, Random(seed)), items);
  }
}

TEST(Splits, CrossValidationTestsEachItemOnce) {
  for (int seed = 0; seed < 50; ++seed) {
    const Items items = random_items(Random(seed), false);
    if (items.groups.back() < 5) continue;  // A class of one group cannot be tested.
    std::vector<int> tested(items.labels.size());
    for (const Split& split : cross_validation(items.labels, items.groups, 5, Random(seed))) {
      EXPECT_EQ(split.training.size() + split.test.size(), tested.size());
      for (const Index item : split.test) ++tested[item];
    }
    EXPECT_THAT(tested, testing::Each(1));
  }
}

TEST(Splits, RandomSplitsMeetTheQuotasAndDiffer) {
  Items items;
  for (int i = 0; i < 40; ++i) {
    items.labels.push_back(i < 30 ? 0 : 1);
    items.groups.push_back(i);
  }
  const Split split = random_split(items.labels, items.groups, 6, 5, Random(0));
  EXPECT_THAT(picked(items.labels, split.training),
              testing::ElementsAre(0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1));
  EXPECT_THAT(picked(items.labels, split.test), testing::ElementsAre(0, 0, 0, 0, 0, 1, 1, 1, 1));
  EXPECT_EQ(random_split(items.labels, items.groups, 6, 0, Random(0)).test.size(), 28);
  EXPECT_NE(random_split(items.labels, items.groups, 6, 5, Random(1)).training, split.training);
}

TEST(Splits, JoiningTwoItemsMovesFewOthers) {
  const std::vector<int> labels(100, 0);
  std::vector<int> groups(100);
  std::iota(groups.begin(), groups.end(), 0);
  const Split before = random_split(labels, groups, 50, 0, Random(0));
  groups[99] = 0;
  const Split after = random_split(labels, groups, 50, 0, Random(0));
  std::vector<Index> moved;
  std::ranges::set_difference(before.training, after.training, std::back_inserter(moved));
  EXPECT_LE(moved.size(), 1);
}

TEST(Splits, AGroupAtTheBoundaryLosesNoItem) {
  const std::vector<int> labels(8);
  const std::vector groups{0, 0, 1, 2, 3, 4, 5, 6};
  for (int seed = 0; seed < 50; ++seed) {
    const Split split = random_split(labels, groups, 4, 4, Random(seed));
    EXPECT_EQ(split.training.size(), 4);
    EXPECT_EQ(split.test.size(), 4);
  }
}

}  // namespace
}  // namespace relspace
