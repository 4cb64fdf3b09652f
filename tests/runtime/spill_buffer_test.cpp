#include <algorithm>
#include <fstream>
#include <random>

#include "host/runtime/sets_builder.hpp"
#include "tests/support/files.hpp"

namespace relspace {
namespace {

bool on_disk(const Array<std::byte>& array) { return is_mapped(array.owner()); }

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
    EXPECT_EQ(on_disk(result), std::ssize(all) > budget.bytes);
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
  EXPECT_TRUE(on_disk(sets.descriptors));
  const MemoryBudget budget = MemoryBudget::inherited(sets);
  EXPECT_EQ(budget.bytes, 250);
  EXPECT_EQ(budget.folder, folder.path());
  const FeatureSets reversed =
      converted(selected(sets, std::vector<Index>{3, 2, 1}, budget), Element::float32, budget);
  EXPECT_TRUE(on_disk(reversed.descriptors));
  EXPECT_EQ(reversed.rows<float>(0)(1, 49), 3);
  EXPECT_FALSE(on_disk(selected(sets, std::vector<Index>{3, 1}, budget).descriptors));
}

// What the system says is resident of the mapping that starts here, in KiB.
Index resident(const void* start) {
  std::ifstream maps("/proc/self/smaps");
  const std::string range = text(std::hex, reinterpret_cast<std::uintptr_t>(start), "-");
  std::string word;
  while (maps >> word && !word.starts_with(range)) {
  }
  while (maps >> word && word != "Rss:") {
  }
  Index size = -1;
  maps >> size;
  return size;
}

TEST(Trimmer, HandsBackItsOwnMappingsAlone) {
  const std::vector ones(1 << 20, std::byte{1});
  const auto mapped = [&] {
    SpillBuffer buffer({0});
    buffer.append(ones);
    return std::move(buffer).finish();
  };
  const Array<std::byte> watched = mapped();
  const Array<std::byte> other = mapped();
  {
    Trimmer trimmer;
    trimmer.watch(watched.slice(100, 1).owner());
    EXPECT_TRUE(std::ranges::equal(watched, other));
    EXPECT_EQ(resident(watched.data()), 1024);
  }
  EXPECT_EQ(resident(watched.data()), 0);
  EXPECT_EQ(resident(other.data()), 1024);
  hand_back(other.slice(5, other.size() - 5));
  EXPECT_EQ(resident(other.data()), 0);
  EXPECT_TRUE(std::ranges::equal(watched, ones));
  EXPECT_TRUE(std::ranges::equal(other, ones));
}

}  // namespace
}  // namespace relspace
