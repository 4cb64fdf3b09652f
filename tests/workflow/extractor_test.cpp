#include <relspace/evaluate.hpp>
#include <relspace/explain.hpp>
#include <relspace/extractor.hpp>

#include "base/random.hpp"
#include "tests/features/drawing.hpp"
#include "tests/support/errors.hpp"

namespace relspace {
namespace {

const Execution on_cpu{.device = "cpu"};

// The colours of every fifth pixel of the diagonal. It finds nothing where the first one is black.
struct Diagonal : Extractor {
  Settings recorded{{"features", "diagonal"}};
  Index wanted_area = 0;
  Index extra_sets = 0;

  Settings settings() const override { return recorded; }
  Index area() const override { return wanted_area; }

  FeatureSets extract(std::span<const PixelArray> images, const Execution&) const override {
    std::vector<float> rows;
    std::vector<Index> offsets(1 + extra_sets);
    for (const PixelArray& image : images) {
      const auto* rgb = static_cast<const std::uint8_t*>(image.data);
      for (Index i = 0; i < std::min(image.width, image.height) && rgb[0] > 0; i += 5) {
        std::copy_n(rgb + 3 * i * (image.width + 1), 3, std::back_inserter(rows));
      }
      offsets.push_back(std::ssize(rows) / 3);
    }
    return FeatureSets::of(Array(std::move(rows)), 3, std::move(offsets));
  }
};

// Red ones with upright stripes, and blue ones with level stripes.
Dataset stripes(std::uint64_t seed, std::shared_ptr<const Extractor> extractor) {
  Random random(seed);
  std::vector<Image> images;
  std::vector<std::string> labels;
  for (int i = 0; i < 12; ++i) {
    const bool red = i % 2 == 0;
    images.emplace_back(drawn(64, 64, [&](int x, int y) {
      const auto level = static_cast<int>(20 + (red ? x : y) / 4 % 2 * 60 + random.below(40));
      return Rgb{level + (red ? 100 : 0), level, level + (red ? 0 : 100)};
    }));
    labels.emplace_back(red ? "red" : "blue");
  }
  Dataset data = Dataset::of(images, labels);
  data.extractor = std::move(extractor);
  return data;
}

TEST(Extractor, OfAUserServesEveryCall) {
  const auto own = std::make_shared<Diagonal>();
  const Dataset training = stripes(1, own);
  const Dataset test = stripes(2, own);
  const Dataset sets = extract(test, Settings{}, on_cpu);
  EXPECT_EQ(sets.extraction, own->recorded);
  ASSERT_EQ(sets.features.row_count(), 12 * 13);
  const auto* first = static_cast<const std::uint8_t*>(std::get<PixelArray>(test.image(0)).data);
  EXPECT_EQ(sets.features.rows<float>()(1, 2), first[3 * 5 * 65 + 2]);

  const ScratchFolder folder;
  const JointOptions options{.effort = Effort::fast};
  train(training, options, on_cpu).model.save(folder / "model");
  const Model model = Model::load(folder / "model");
  EXPECT_EQ(model.extraction(), own->recorded);
  const Predictions predictions = model.predict(test, on_cpu);
  for (Index i = 0; i < test.size(); ++i) {
    EXPECT_EQ(model.classes()[predictions.labels[i]], test.labels[i]);
  }
  EXPECT_EQ(predictions.scores, model.predict(sets, on_cpu).scores);
  EXPECT_EQ(explain(model, test, on_cpu)[0].label, "red");
  EXPECT_EQ(evaluate(model, test, on_cpu).accuracy, 1);
  EXPECT_EQ(evaluate(training, test, options, on_cpu).accuracy, 1);
  EXPECT_EQ(evaluate(training, Protocol{.folds = 2}, options, on_cpu).accuracy, 1);

  EXPECT_THAT(error_of([&] { model.predict(stripes(2, nullptr), on_cpu); }),
              Mentions("diagonal", "Extractor"));
  const auto other = std::make_shared<Diagonal>();
  other->recorded["version"] = "2";
  EXPECT_THAT(error_of([&] { model.predict(stripes(2, other), on_cpu); }), Mentions("version=2"));
}

TEST(Extractor, GetsOnlyUsableImagesAtTheAreaThatItAsksFor) {
  const auto own = std::make_shared<Diagonal>();
  own->wanted_area = 10'000;
  const auto dark_corner = [](int x, int y) { return x + y < 9 ? grey(0) : ripples(x, y); };
  Dataset data =
      Dataset::of(std::vector<Image>{drawn(30, 30, [](int, int) { return grey(50); }),
                                     drawn(30, 30, dark_corner), drawn(30, 30, ripples)});
  data.extractor = own;
  std::vector<std::string> warnings;
  const Execution execution{.device = "cpu",
                            .warn = [&](auto& words) { warnings.push_back(words); }};
  EXPECT_THAT(listed(extract(data, Settings{}, execution).features.offsets),
              testing::ElementsAre(0, 0, 0, 20));
  EXPECT_THAT(warnings, testing::ElementsAre(Mentions("image 0", "blank"),
                                             Mentions("image 1", "finds none")));
}

TEST(Extractor, IsChecked) {
  const auto own = std::make_shared<Diagonal>();
  const auto error = [&](const Settings& settings = {}) {
    return error_of([&] { extract(stripes(1, own), settings, on_cpu); });
  };
  EXPECT_THAT(error({{"pixels", "5000"}}), Mentions("no setting 'pixels'"));
  own->extra_sets = 1;
  EXPECT_THAT(error(), Mentions("the extractor returned", "sets for"));
  own->recorded.clear();
  EXPECT_THAT(error(), Mentions("must name its kind"));
}

TEST(Extractor, TheBuiltInOneGivesTheMethodsFeatures) {
  JointOptions options{.effort = Effort::fast};
  options.features.pixels = 5000;
  const auto builtin = make_extractor(options.features);
  const Dataset right = extract(stripes(1, nullptr), options, on_cpu);
  const Dataset found = extract(stripes(1, builtin), BoostedOptions{}, on_cpu);
  EXPECT_EQ(found.extraction, right.extraction);
  EXPECT_EQ(content_of(found.features), content_of(right.features));

  const std::vector arrays{drawn(4, 4, ripples),
                           std::get<PixelArray>(stripes(1, nullptr).image(0))};
  const FeatureSets direct = builtin->extract(arrays, on_cpu);
  EXPECT_EQ(direct.row_count(0), 0);
  EXPECT_EQ(content_of(direct.slice(1, 1)), content_of(right.features.slice(0, 1)));
}

TEST(ImagesInMemory, AMalformedArrayIsNamed) {
  const auto error = [](const PixelArray& pixels) {
    const std::vector<Image> images{drawn(40, 40, ripples), pixels};
    return error_of([&] { extract(Dataset::of(images), Settings{}, on_cpu); });
  };
  const std::uint8_t byte = 0;
  EXPECT_THAT(error({&byte, 1, 1, 5}), Mentions("image 1", "5 channels"));
  EXPECT_THAT(error({nullptr, 9, 9}), Mentions("image 1", "null"));
  EXPECT_THAT(error({&byte, 0, 9}), Mentions("image 1", "no pixels"));
  EXPECT_THAT(error({&byte, 1 << 20, 1 << 20, 1, Sample::uint8, 0, 0, 0}), Mentions("too large"));
}

}  // namespace
}  // namespace relspace
