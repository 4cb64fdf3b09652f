#include <gmock/gmock.h>

#include "kernels/cuda/backend.hpp"
#include "tests/features/drawing.hpp"
#include "tests/shim/machine.hpp"

namespace relspace {
namespace {

using shim::machine;

const FeatureOptions dense{
    .kinds = {"dense-sift"}, .pixels = 4096, .colours = true, .bins = {3, 5.5}, .steps = {5, 6.5}};

std::shared_ptr<const Backend> open_gpu() {
  machine = {.order = shim::Order::shuffled, .fill = 0xff};
  return cuda::make_driver()->open({0}, nullptr);
}

auto contents(std::span<const Image> images, const FeatureOptions& options, const Job& job) {
  std::vector<std::pair<std::string, SetsContent>> all;
  extract_each(images, options, job, [&](Index, const ExtractedImage& image) {
    all.emplace_back(image.outcome.error, content_of(image.sets));
  });
  return all;
}

// Enlarged, shrunk, shrunk by blocks, blank, grey, and mirrored by its strides.
std::vector<Image> assorted_images() {
  PixelArray one_channel = drawn(70, 90, grainy);
  one_channel.channels = 1;
  PixelArray mirrored = drawn(90, 50, grainy);
  mirrored.data = static_cast<const std::uint8_t*>(mirrored.data) + Index{3} * 89;
  mirrored.column_stride = -3;
  return {drawn(40, 30, grainy),
          drawn(120, 70, grainy),
          drawn(300, 270, grainy),
          drawn(30, 30, [](int, int) { return grey(9); }),
          one_channel,
          mirrored};
}

TEST(ImagesOnAGpu, GiveTheCpusBytes) {
  const Job gpu({}, open_gpu());
  const Job cpu({.device = "cpu"});
  const std::vector<Image> images = assorted_images();
  EXPECT_EQ(contents(images, dense, gpu), contents(images, dense, cpu));
  FeatureOptions turned = dense;
  turned.augment = "rotations";
  turned.enlarge = false;
  if (has_image_module()) turned.kinds = {"geometric-blur", "dense-sift"};
  EXPECT_EQ(contents({images.data(), 1}, turned, gpu), contents({images.data(), 1}, turned, cpu));
}

TEST(ImagesOnAGpu, TakeOneUploadAndNoWaitHoweverMany) {
  const Job job({}, open_gpu());
  const BatchExtractor extractor(dense, job);
  std::vector<Index> launches;
  for (const Index count : {2, 6}) {
    const std::vector<Image> images(count, drawn(100, 80, grainy));
    machine.launches = {};
    machine.waits = {};
    machine.uploads = machine.downloads = {};
    const ExtractedBatch batch = extractor.enqueue(extractor.decode(images));
    EXPECT_EQ(batch.sets.size(), count);
    EXPECT_EQ(machine.uploads.size(), 1);
    EXPECT_THAT(machine.downloads, testing::IsEmpty());
    EXPECT_THAT(machine.waits, testing::IsEmpty());
    launches.push_back(machine.launches[0]);
    batch.download();
    EXPECT_EQ(machine.downloads.size(), 1);
  }
  EXPECT_EQ(launches[0], launches[1]);
}

TEST(ImagesOnAGpu, AreUsedInPlace) {
  const Job job({}, open_gpu());
  const PixelArray host = drawn(200, 150, grainy);
  const auto copy =
      copy_to(job.backend(), MatrixView{static_cast<const std::uint8_t*>(host.data), 150, 600});
  machine.uploads = {};
  const Image there = PixelArray{.data = copy.data, .height = 150, .width = 200, .gpu = 0};
  const auto found = contents({&there, 1}, dense, job);
  EXPECT_THAT(machine.uploads, testing::IsEmpty());
  EXPECT_EQ(found[0].second, content_of(extract_image(host, dense).sets));
}

}  // namespace
}  // namespace relspace
