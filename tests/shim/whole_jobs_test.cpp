// What the default method sends to a GPU and back, from pixel arrays to labels.
#include <gmock/gmock.h>

#include <relspace/extractor.hpp>

#include <numeric>

#include "base/random.hpp"
#include "host/workflow/detectors.hpp"
#include "host/workflow/predict.hpp"
#include "host/workflow/train.hpp"
#include "kernels/cuda/backend.hpp"
#include "tests/features/drawing.hpp"
#include "tests/shim/machine.hpp"

namespace relspace {
namespace {

using shim::machine;
using testing::FloatNear;
using testing::Pointwise;

constexpr int side = 128;  // Far fewer bytes would travel as the arguments of a kernel.
const Settings small{{"pixels", "4096"}, {"anchors", "32"}, {"components", "4"}};

// Even images have upright stripes, and odd ones level stripes.
Dataset striped(int count) {
  Dataset data;
  for (int i = 0; i < count; ++i) {
    data.names.push_back(text(i));
    data.labels.emplace_back(i % 2 == 0 ? "upright" : "level");
    data.images.emplace_back();
    data.in_memory.emplace_back(drawn(side, side, [i](int x, int y) {
      const Rgb grain = grainy(x + 17 * i, y + 29 * i);
      const int stripe = ((i % 2 == 0 ? x : y) + i) % 16 < 8 ? 120 : 0;
      return Rgb{grain[0] / 2 + stripe, grain[1] / 2 + stripe, grain[2] / 2 + stripe};
    }));
  }
  return data;
}

// Each row of pixels is a descriptor. An image whose first byte is 0 has none.
struct RowsOfPixels : Extractor {
  explicit RowsOfPixels(std::shared_ptr<const Backend> on) : backend(std::move(on)) {}

  Settings settings() const override { return {{"features", "rows"}}; }
  std::optional<int> gpu() const override { return 0; }

  FeatureSets extract(std::span<const PixelArray> images, const Execution&) const override {
    std::vector<float> values;
    std::vector<Index> offsets{0};
    for (const PixelArray& image : images) {
      const auto* bytes = static_cast<const std::uint8_t*>(image.data);
      for (Index y = 0; bytes[0] != 0 && y < image.height; ++y) {
        values.insert(values.end(), bytes + y * image.row_stride,
                      bytes + y * image.row_stride + dimension);
      }
      offsets.push_back(std::ssize(values) / dimension);
    }
    return FeatureSets::of<float>(std::move(values), dimension, std::move(offsets));
  }

  FeatureSets extract_on_gpu(std::span<const PixelArray> images,
                             const Execution& execution) const override {
    FeatureSets sets = extract(images, execution);
    sets.descriptors = upload(*backend, sets, first_indices(sets.size())).sets.descriptors;
    bytes_on_gpu += sets.descriptors.size();
    return sets;
  }

  static constexpr Index dimension = 48;
  std::shared_ptr<const Backend> backend;
  mutable Index bytes_on_gpu = 0;
};

struct Traffic {
  std::vector<Index> uploads;
  std::vector<Index> downloads;
  Index waits = 0;
};

Traffic traffic_of(const std::function<void()>& work) {
  machine.uploads = machine.downloads = {};
  machine.waits.clear();
  work();
  Traffic traffic{machine.uploads, machine.downloads};
  for (const auto& [stream, count] : machine.waits) traffic.waits += count;
  return traffic;
}

class WholeJobsOnShim : public testing::Test {
 protected:
  static std::shared_ptr<const Backend> open() {
    machine = {.fill = 0xff};
    return cuda::make_driver()->open({0}, nullptr);
  }

  static Model trained(const Dataset& data, const Job& job) {
    return train_on(data, ResolvedOptions::of(parse_options(small, data), data), job).model;
  }

  void SetUp() override { gpu.backend(); }  // Its first use waits for the caller's stream.

  Job cpu{{.device = "cpu"}};
  std::shared_ptr<const Backend> backend = open();
  Job gpu{{}, backend};
};

TEST_F(WholeJobsOnShim, ABatchOfPredictTakesOneUploadOneDownloadAndTwoWaitsAtMost) {
  const Model model = trained(striped(8), cpu);
  Dataset data = striped(30);
  data.in_memory[4] = drawn(side, side, [](int, int) { return grey(0); });
  data.in_memory[9] = drawn(4, 4, grainy);
  const Job tight({.memory = 2 << 20}, backend);
  tight.backend();
  const Traffic one = traffic_of([&] { predict_on(striped(1), model.parts(), tight); });
  Predictions found;
  const Traffic all = traffic_of([&] { found = predict_on(data, model.parts(), tight); });

  // Beside the model, which goes up once.
  const Index further_batches = std::ssize(all.downloads) - 1;
  EXPECT_EQ(one.downloads.size(), 1);
  EXPECT_GE(further_batches, 2);
  EXPECT_LT(further_batches, data.size() / 2);
  EXPECT_EQ(std::ssize(all.uploads) - std::ssize(one.uploads), further_batches);
  EXPECT_LE(all.waits - one.waits, 2 * further_batches);
  // Two scores and a novelty for each image that is large enough, and a flag for every image.
  EXPECT_EQ(std::reduce(all.downloads.begin(), all.downloads.end()), 29 * 3 * sizeof(float) + 30);

  const Predictions expected = model.parts().predict(model.parts().prepare(data, cpu), cpu);
  EXPECT_EQ(found.labels, expected.labels);
  EXPECT_EQ(found.errors, expected.errors);
  EXPECT_THAT(found.errors[4], testing::HasSubstr("blank"));
  EXPECT_THAT(found.errors[9], testing::HasSubstr("too small"));
  EXPECT_THAT(found.scores.values, Pointwise(FloatNear(0.01), expected.scores.values));
  EXPECT_THAT(found.novelty, Pointwise(FloatNear(1e-3), expected.novelty));
}

TEST_F(WholeJobsOnShim, AnExtractorsDescriptorsStayOnItsGpu) {
  const auto extractor = std::make_shared<RowsOfPixels>(backend);
  Dataset data = striped(8);
  data.extractor = extractor;
  const auto options = parse_options({{"anchors", "32"}, {"components", "4"}}, data);
  const Model model = train_on(data, ResolvedOptions::of(options, data), cpu).model;
  data.in_memory[1] = drawn(side, side, [](int, int) { return grey(9); });
  data.in_memory[3] =
      drawn(side, side, [](int x, int y) { return x + y < 9 ? grey(0) : grainy(x, y); });
  const Predictions expected = predict_on(data, model.parts(), cpu);
  EXPECT_EQ(extractor->bytes_on_gpu, 0);

  Predictions found;
  const Traffic traffic = traffic_of([&] { found = predict_on(data, model.parts(), gpu); });
  EXPECT_GT(extractor->bytes_on_gpu, 0);
  // The resized pixels come down, and then little but the scores.
  constexpr Index little = 4096;
  EXPECT_LT(std::reduce(traffic.downloads.begin(), traffic.downloads.end()),
            data.size() * side * side * 3 + little);
  EXPECT_EQ(found.labels, expected.labels);
  EXPECT_EQ(found.errors, expected.errors);
  EXPECT_THAT(found.errors[1], testing::HasSubstr("blank"));
  EXPECT_THAT(found.errors[3], testing::HasSubstr("finds none"));
  EXPECT_THAT(found.scores.values, Pointwise(FloatNear(0.01), expected.scores.values));
}

TEST_F(WholeJobsOnShim, TrainingBringsNoGramMatrixToTheHost) {
  // A prime, so that only a matrix of examples by examples has a multiple of its square.
  constexpr Index examples = 11;
  const Dataset data = striped(examples);
  std::optional<Model> model;
  const Traffic training = traffic_of([&] { model = trained(data, gpu); });
  for (const std::vector<Index>& copies : {training.downloads, training.uploads}) {
    for (const Index bytes : copies) EXPECT_NE(bytes % (examples * examples), 0) << bytes;
  }
  const Dataset unseen = striped(30).select(std::vector<Index>{26, 27, 28, 29});
  EXPECT_THAT(predict_on(unseen, model->parts(), gpu).labels, testing::ElementsAre(1, 0, 1, 0));
}

TEST_F(WholeJobsOnShim, ADetectorFindsWhatItFindsOnTheCpu) {
  const Dataset all = striped(10);
  const Dataset good = all.select(std::vector<Index>{0, 2, 4, 6});
  const Dataset test = all.select(std::vector<Index>{8, 9});
  const Settings settings{{"method", "anomaly"}, {"pixels", "4096"}, {"bank", "128"}};
  const auto options = ResolvedOptions::of(parse_options(settings, good), good);
  const Model model = train_detector(good, options, gpu).model;
  const auto inspected = [&](const Job& job) {
    std::vector<Inspection> found;
    inspect_batches(model.parts(), test, job,
                    [&](const Items&, auto some) { found = std::move(some); });
    return found;
  };
  const std::vector<Inspection> expected = inspected(cpu);
  const std::vector<Inspection> found = inspected(gpu);
  EXPECT_GT(found[1].score, 2 * found[0].score);
  EXPECT_THAT(found[0].cells.values, Pointwise(FloatNear(0.05), expected[0].cells.values));
  EXPECT_EQ(found[0].nearest_name, expected[0].nearest_name);

  Predictions verdicts;
  const Traffic traffic = traffic_of([&] { verdicts = predict_on(test, model.parts(), gpu); });
  EXPECT_EQ(verdicts.scores(1, 0), found[1].score);
  EXPECT_EQ(traffic.downloads.size(), 2);  // The distances, and the scores with the blank flags.
}

}  // namespace
}  // namespace relspace
