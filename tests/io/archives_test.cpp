// Feature files and models.
#include <random>

#include "host/io/feature_file.hpp"
#include "host/io/model_file.hpp"
#include "host/io/text_arrays.hpp"
#include "host/io/zip.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace relspace {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

template <class T>
std::vector<T> all(const Array<T>& values) {
  return {values.begin(), values.end()};
}

auto content_of(const Dataset& data) {
  const FeatureSets& sets = data.features;
  return std::tuple(data.names, data.labels, data.groups, data.copies, data.extraction,
                    sets.element, sets.dimension, all(sets.descriptors), all(sets.offsets),
                    all(sets.positions), all(sets.sizes), all(sets.channels), all(sets.colours));
}

Dataset example(Index rows = 3) {
  std::mt19937 random(3);
  const auto drawn = [&]<class T>(T, Index count) {
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(1 + random() % 200);
    return Array<T>(std::move(values));
  };
  FeatureSets sets = FeatureSets::of(drawn(0.F, rows * 5), 5, std::vector<Index>{0, 1, 1, rows});
  sets.positions = drawn(0.F, rows * 2);
  sets.sizes = drawn(0.F, 6);
  sets.channels = drawn(0, rows);
  sets.colours = drawn(std::uint8_t{}, rows * 12);
  return {.names = {"a.jpg", "caf\xE9.jpg", "帆船/=1+1.jpg"},
          .labels = {"x", "y", "x"},
          .groups = {"", "g", "g"},
          .features = sets,
          .extraction = {{"pixels", "100"}},
          .copies = {0, 0, 1}};
}

ModelFile example_model() {
  ModelFile model{{{"method", "boosted"}}, {}, {"caf\xE9", "帆船"}, {"1.jpg", "2\n\".jpg"}};
  model.arrays.put("weights", Matrix<float>(2, 3, 0.5F));
  model.arrays.put("none", std::vector<Index>{});
  return model;
}

// A file of two sets with one row each, and these arrays too or instead.
Dataset read_with(std::map<std::string, StoredArray> arrays) {
  arrays.try_emplace("descriptors", StoredArray::of<float>(std::vector<float>{1, 2}, {2, 1}));
  arrays.try_emplace("offsets", StoredArray::of<int>(std::vector{0, 1, 2}, {3}));
  std::vector<ZipEntry> entries;
  entries.reserve(arrays.size());
  for (const auto& [name, array] : arrays) entries.push_back(ZipEntry::of(name, array));
  const ScratchFolder folder;
  write_zip(entries, folder / "f.npz");
  return read_feature_file(folder / "f.npz");
}

TEST(FeatureFile, GivesBackWhatWasWrittenInMemoryOrFromDisk) {
  const ScratchFolder folder;
  const Dataset data = example(20'000);
  write_feature_file(data, folder / "f.npz");
  EXPECT_TRUE(content_of(read_feature_file(folder / "f.npz")) == content_of(data));
  const Dataset mapped = read_feature_file(folder / "f.npz", {0});
  EXPECT_TRUE(is_mapped(mapped.features.descriptors.owner()));
  std::filesystem::resize_file(folder / "f.npz", 0);  // What was read no longer depends on it.
  EXPECT_TRUE(content_of(mapped) == content_of(data));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(mapped.features.descriptors.data()) % 64, 0);
}

TEST(FeatureFile, HasTheSameBytesInEveryTimeZone) {
  const ScratchFolder folder;
  for (const char* zone : {"AAA-13", "BBB9"}) {
    setenv("TZ", zone, 1);
    tzset();
    write_feature_file(example(), folder / zone);
  }
  EXPECT_EQ(read_file(folder / "AAA-13"), read_file(folder / "BBB9"));
}

TEST(FeatureFile, NeverGivesOtherValuesAfterDamage) {
  const ScratchFolder folder;
  const Dataset data = example();
  write_feature_file(data, folder / "f.npz");
  const std::string whole = read_file(folder / "f.npz");
  const size_t directory = whole.find("PK\1\2");
  int refused = 0;
  for (size_t at = 0; at < directory; at += 7) {
    std::string damaged = whole;
    damaged[at] ^= 4;
    write_file(folder / "damaged.npz", damaged);
    try {
      const MemoryBudget budget{at % 2 == 0 ? 0 : 1 << 20};
      EXPECT_TRUE(content_of(read_feature_file(folder / "damaged.npz", budget)) ==
                  content_of(data));
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), Mentions("damaged.npz"));
      ++refused;
    }
  }
  EXPECT_GT(refused, directory / 14);
}

TEST(FeatureFile, IgnoresOtherPeoplesArraysOfOurNames) {
  const StoredArray numbers = StoredArray::of<double>(std::vector{1.5}, {1});
  StoredArray json = text_array({R"({"format": "other", "version": 9})"});
  json.shape.clear();
  for (const StoredArray& settings : {numbers, json, StoredArray{'O', 8, {}}}) {
    const Dataset data =
        read_with({{"settings", settings}, {"colours", numbers}, {"copies", numbers}});
    EXPECT_THAT(data.names, ElementsAre("0", "1"));
    EXPECT_TRUE(data.extraction.empty() && data.copies.empty() && data.features.colours.empty());
  }
}

TEST(FeatureFile, TakesAnyIntegerType) {
  const Dataset data =
      read_with({{"labels", StoredArray::of<std::int8_t>(std::vector<std::int8_t>{-1, 7}, {2})},
                 {"groups", StoredArray::of<std::uint64_t>(std::vector{~0UL, ~1UL}, {2})},
                 {"positions", StoredArray::of<short>(std::vector<short>{1, -2, 3, 4}, {2, 2})}});
  EXPECT_THAT(data.labels, ElementsAre("-1", "7"));
  EXPECT_THAT(data.groups, ElementsAre("18446744073709551615", "18446744073709551614"));
  EXPECT_THAT(all(data.features.positions), ElementsAre(1, -2, 3, 4));
}

TEST(FeatureFile, NamesTheArrayThatIsWrong) {
  const auto refusal = [](const std::string& name, const StoredArray& array) {
    return error_of([&] { read_with({{name, array}}); });
  };
  const Array<Index> large = std::vector<Index>{0, Index{1} << 40};
  EXPECT_THAT(refusal("labels", text_array({"a"})), Mentions("f.npz", "labels", "(1,), not (2,)"));
  EXPECT_THAT(refusal("names", {'U', 0, {Index{1} << 40}}), Mentions("names", "not (2,)"));
  EXPECT_THAT(refusal("channels", StoredArray::of(large, {2})), Mentions("channels", "range"));
  EXPECT_THAT(refusal("descriptors", {'S', 0, {2, 1}}), Mentions("descriptors", "text"));
  EXPECT_THAT(refusal("descriptors", {'u', 1, {0, 40'000}}), Mentions("40000", "32768"));
  EXPECT_THAT(refusal("descriptors", {'u', 1, {0}}), Mentions("not (rows, dimension)"));
  EXPECT_THAT(refusal("offsets", {'i', 8, {0}}), Mentions("offsets", "(0,)"));
  EXPECT_THAT(refusal("positions", {'f', 4, {0, 2}}), Mentions("positions", "not (2, 2)"));
  StoredArray newer = text_array({R"({"format": "relspace features", "version": 3})"});
  newer.shape.clear();
  EXPECT_THAT(refusal("settings", newer), Mentions("f.npz", "newer version"));
}

// Under ASan this also finds a leak.
TEST(Zip, WritesNothingForARepeatedEntry) {
  const ScratchFolder folder;
  EXPECT_THROW(write_zip({{"entry", "a"}, {"entry", "b"}}, folder / "z"), Error);
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(Zip, RefusesASizeThatTheFileCannotHold) {
  const ScratchFolder folder;
  write_feature_file(example(), folder / "f.npz");
  std::string content = read_file(folder / "f.npz");
  content[content.find("PK\1\2") + 27] = 0x7F;  // The top byte of the first entry's size.
  write_file(folder / "f.npz", content);
  EXPECT_THAT(error_of([&] { read_feature_file(folder / "f.npz"); }),
              Mentions("f.npz", "more than the file can hold"));
}

fs::path given(const std::string& name) {
  return test_data() / "inputs/features" / (name + ".npz");
}

TEST(NumPyFiles, AllHoldTheSameSets) {
  NEEDS_TEST_DATA();
  const Dataset clean = read_feature_file(given("clean"));
  EXPECT_EQ(clean.size(), 12);
  EXPECT_EQ(clean.features.row_count(), 147);
  EXPECT_EQ(clean.features.dimension, 20);
  const auto grouping = [](const Dataset& data) {
    std::vector<Index> firsts;
    firsts.reserve(data.labels.size());
    for (const auto& label : data.labels) {
      firsts.push_back(std::ranges::find(data.labels, label) - data.labels.begin());
    }
    return firsts;
  };
  for (const char* name :
       {"compressed", "fortran_order", "big_endian", "float16", "float64", "offsets_int32",
        "offsets_uint64", "labels_bytes", "labels_integer", "no_positions", "extra_arrays"}) {
    for (const MemoryBudget& budget : {MemoryBudget{}, MemoryBudget{0}}) {
      SCOPED_TRACE(name);
      const Dataset data = read_feature_file(given(name), budget);
      EXPECT_EQ(all(data.features.converted(Element::float32).descriptors),
                all(clean.features.descriptors));
      EXPECT_EQ(all(data.features.offsets), all(clean.features.offsets));
      EXPECT_EQ(data.names, clean.names);
      EXPECT_EQ(grouping(data), grouping(clean));
      if (data.features.positions.empty()) continue;
      EXPECT_EQ(all(data.features.positions), all(clean.features.positions));
    }
  }
  EXPECT_EQ(read_feature_file(given("float16")).features.element, Element::float16);
  EXPECT_EQ(read_feature_file(given("float64")).features.element, Element::float64);
}

TEST(NumPyFiles, AreRefusedWithTheCause) {
  NEEDS_TEST_DATA();
  for (const auto& [name, cause] : std::map<std::string, std::string>{
           {"nan", "NaN in descriptors, row 40"},
           {"inf", "infinity in descriptors, row 146"},
           {"offsets_decrease", "offsets decrease"},
           {"offsets_end_early", "offsets end at 146, not at the 147 rows"},
           {"offsets_missing", "no offsets array"},
           {"object_descriptors", "descriptors is an object (pickled) array"},
           {"object_labels", "labels is an object (pickled) array"},
           {"truncated", "truncated or damaged"},
           {"dimension_0", "descriptors have dimension 0"}}) {
    const fs::path path = given(name);
    EXPECT_THAT(error_of([&] { read_feature_file(path); }), Mentions(path.string(), cause));
  }
}

void expect_example(const ModelFile& model) {
  const ModelFile expected = example_model();
  EXPECT_EQ(model.settings, expected.settings);
  EXPECT_EQ(model.extraction, expected.extraction);
  EXPECT_EQ(model.classes, expected.classes);
  EXPECT_EQ(model.examples, expected.examples);
  EXPECT_EQ(model.arrays.matrix<float>("weights"), Matrix<float>(2, 3, 0.5F));
  EXPECT_TRUE(model.arrays.vector<Index>("none").empty());
}

TEST(ModelFile, IsReadWholeOrRefusedByName) {
  const ScratchFolder folder;
  write_model_file(example_model(), folder / "m");
  expect_example(read_model_file(folder / "m"));
  const std::string whole = read_file(folder / "m");
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] ^= 1 << at % 8;
    write_file(folder / "damaged", at % 5 == 0 ? whole.substr(0, at) : damaged);
    try {
      expect_example(read_model_file(folder / "damaged"));
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), Mentions((folder / "damaged").string()));
    }
  }
}

TEST(ModelFile, SaysWhatElseAFileIs) {
  const ScratchFolder folder;
  const auto refusal = [&] { return error_of([&] { read_model_file(folder / "m"); }); };
  EXPECT_THAT(refusal(), Mentions("No such file"));
  write_file(folder / "m", "plain text, of some length");
  EXPECT_THAT(refusal(), Mentions("not a zip"));
  write_feature_file(example(), folder / "m");
  EXPECT_THAT(refusal(), Mentions("is a feature file, not a model"));
  write_zip({{"manifest.json", R"({"format": "relspace model", "version": 3})"}}, folder / "m");
  EXPECT_THAT(refusal(), Mentions("newer version", "format 3"));
  write_zip({{"manifest.json", R"({"name": "a browser extension"})"}}, folder / "m");
  EXPECT_THAT(refusal(), Mentions("not a relspace model"));
  write_zip({{"manifest.json", std::string(200'000, '[') + std::string(200'000, ']')}},
            folder / "m");
  EXPECT_THAT(refusal(), Mentions("not a relspace model"));
  write_model_file(example_model(), folder / "m");
  EXPECT_THAT(error_of([&] { read_feature_file(folder / "m"); }), Mentions("is a model"));
}

}  // namespace
}  // namespace relspace
