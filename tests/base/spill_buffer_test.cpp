#include <algorithm>
#include <random>

#include "base/sets_builder.hpp"
#include "tests/support/files.hpp"

namespace relspace {
namespace {

bool on_disk(const void* address) { return budget_of(address).bytes != MemoryBudget{}.bytes; }

TEST(SpillBuffer, GivesBackItsPiecesWhereverItKeptThem) {
  const ScratchFolder folder;
  std::mt19937 random(0);
  for (int trial = 0; trial < 100; ++trial) {
    const MemoryBudget budget{static_cast<Index>(random() % 300), folder.path()};
    SpillBuffer buffer(budget);
    std::vector<std::byte> all;
    for (size_t pieces = random() % 8; pieces > 0; --pieces) {
      const std::vector piece(random() % 100, static_cast<std::byte>(random()));
      buffer.append(piece);
      all.insert(all.end(), piece.begin(), piece.end());
    }
    const Array<std::byte> result = std::move(buffer).finish();
    EXPECT_TRUE(std::ranges::equal(result, all));
    EXPECT_EQ(on_disk(result.data()), std::ssize(all) > budget.bytes);
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  }
}

TEST(SetsBuilder, KeepsLargeCopiesOfSetsOnDiskThereToo) {
  const ScratchFolder folder;
  SetsBuilder builder({250, folder.path()});
  builder.append({.dimension = 1, .offsets = std::vector<Index>{0, 0}});
  for (const std::uint8_t value : {1, 2, 3}) {
    builder.append(FeatureSets::of<std::uint8_t>(std::vector<std::uint8_t>(100, value), 50,
                                                 std::vector<Index>{0, 2}));
  }
  const FeatureSets sets = std::move(builder).finish();
  EXPECT_EQ(sets.dimension, 50);
  EXPECT_TRUE(on_disk(sets.descriptors.data()));
  const FeatureSets reversed = sets.select(std::vector<Index>{3, 2, 1}).converted(Element::float32);
  EXPECT_TRUE(on_disk(reversed.descriptors.data()));
  EXPECT_EQ(reversed.rows<float>(0)(1, 49), 3);
  EXPECT_FALSE(on_disk(sets.select(std::vector<Index>{3, 1}).descriptors.data()));
}

}  // namespace
}  // namespace relspace
