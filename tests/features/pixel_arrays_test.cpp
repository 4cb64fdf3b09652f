#include <gmock/gmock.h>

#include "tests/features/drawing.hpp"

namespace relspace {
namespace {

const FeatureOptions dense{
    .kinds = {"dense-sift"}, .pixels = 4800, .colours = true, .bins = {3, 5.5}, .steps = {4, 6.5}};

using relspace::content_of;

SetsContent content_of(const Image& image, const FeatureOptions& options = dense) {
  return content_of(extract_image(image, options).sets);
}

EncodedImage encoded(const std::string& file) {
  const auto bytes = std::as_bytes(std::span(file));
  return {std::vector(bytes.begin(), bytes.end())};
}

// Enlarged, shrunk, and shrunk by blocks first, of which the last ones are cut or dropped.
TEST(PixelArrays, GiveTheSetOfTheirFile) {
  NEEDS_IMAGES();
  for (const auto& [width, height] :
       {std::pair(50, 41), {131, 77}, {401, 333}, {640, 482}, {702, 517}}) {
    const std::string file = ppm(width, height, grainy);
    const auto from_file = content_of(extract_content(file, dense).sets);
    EXPECT_EQ(content_of(drawn(width, height, grainy)), from_file) << width;
    EXPECT_EQ(content_of(encoded(file)), from_file) << width;
  }
}

TEST(PixelArrays, DeepOnesGiveTheSetOfTheirFile) {
  NEEDS_IMAGES();
  for (const auto& [width, height] : {std::pair(70, 50), {533, 401}}) {
    std::string file = text("P5\n", width, " ", height, "\n65535\n");
    std::vector<std::uint16_t> samples;
    for (int i = 0; i < width * height; ++i) {
      samples.push_back(i == 999 ? 60'000 : 1000 + 13 * grainy(i % width, i / width)[0]);
      file += {static_cast<char>(samples.back() >> 8), static_cast<char>(samples.back())};
    }
    const auto from_file = content_of(encoded(file));
    EXPECT_EQ(content_of(PixelArray{samples.data(), height, width, 1, Sample::uint16}), from_file);
    const std::vector<float> floats(samples.begin(), samples.end());
    EXPECT_EQ(content_of(PixelArray{floats.data(), height, width, 1, Sample::float32}), from_file);
  }
}

TEST(PixelArrays, MayHaveAnyStrides) {
  const PixelArray plain = drawn(90, 70, grainy);
  const auto* bytes = static_cast<const std::uint8_t*>(plain.data);
  // Blue first, bottom up, and column by column with gaps.
  std::vector<std::uint8_t> odd(size_t{3} * 90 * 70 * 2);
  PixelArray strided{&odd[2 * 90 * 140 + 138], 70, 90, 3, Sample::uint8, Index{-90} * 140, 140, -2};
  for (int i = 0; i < 3 * 90 * 70; ++i) {
    odd[(2 - i % 3) * 90 * 140 + i / 3 % 90 * 140 + 138 - i / 270 * 2] = bytes[i];
  }
  EXPECT_EQ(content_of(strided), content_of(plain));
}

TEST(PixelArrays, GreyIsRgbWithEqualChannels) {
  const PixelArray rgb = drawn(90, 70, ripples);
  EXPECT_EQ(content_of(PixelArray{rgb.data, 70, 90, 1, Sample::uint8, 1, 3}), content_of(rgb));
}

TEST(PixelArrays, FloatsThatWereBytesCountAsThose) {
  const PixelArray plain =
      drawn(90, 70, [](int x, int y) { return grey(60 + ripples(x, y)[0] / 3.0); });
  const std::span bytes(static_cast<const std::uint8_t*>(plain.data), size_t{3} * 90 * 70);
  for (const float unit : {1.0F, 255.0F, 100.0F}) {
    std::vector<float> floats;
    for (const std::uint8_t level : bytes) floats.push_back(level / unit);
    const bool same =
        content_of(PixelArray{floats.data(), 70, 90, 3, Sample::float32}) == content_of(plain);
    EXPECT_EQ(same, unit != 100) << unit;
  }
}

TEST(PixelArrays, TransparentPartsAreWhite) {
  const auto hidden = [](int x, int y) { return x > 50 && y > 20; };
  std::vector<std::uint8_t> rgba;
  for (int i = 0; i < 90 * 70; ++i) {
    for (const int value : grainy(i % 90, i / 90)) rgba.push_back(value);
    rgba.push_back(hidden(i % 90, i / 90) ? 0 : 255);
  }
  const auto seen = [&](int x, int y) { return hidden(x, y) ? grey(255) : grainy(x, y); };
  EXPECT_EQ(content_of(PixelArray{rgba.data(), 70, 90, 4}), content_of(drawn(90, 70, seen)));
}

TEST(DenseSift, AgreesWithTheReferenceBackEnd) {
  FeatureOptions options = dense;
  options.augment = "mirror";
  const Image image = drawn(101, 67, grainy);
  const FeatureSets found = extract_image(image, options).sets;
  const FeatureSets right = extract_image(image, options, "reference").sets;
  ASSERT_EQ(listed(found.positions), listed(right.positions));
  Index different = 0;
  for (Index i = 0; i < found.descriptors.size(); ++i) {
    const int error = int(found.descriptors[i]) - int(right.descriptors[i]);
    ASSERT_LE(std::abs(error), 1);
    different += std::abs(error);
  }
  EXPECT_LT(different, found.descriptors.size() / 50);
}

// A ramp of 1/255 a pixel has 16 equal cells, each 512 sqrt(1 / (16 + 0.02 x 255)) = 111.46.
TEST(DenseSift, ARampFillsOneDirectionOfEachCell) {
  const auto ramp = [](int x, int y) { return grey(x < 60 ? y : 255 * (y % 2)); };
  const FeatureOptions options{.kinds = {"dense-sift"}, .enlarge = false, .steps = {16}};
  const FeatureSets set = extract_image(drawn(80, 64, ramp), options).sets;
  ASSERT_THAT(listed(set.positions.slice(12, 2)), testing::ElementsAre(23, 23));
  for (int i = 0; i < 128; ++i)
    EXPECT_EQ(set.rows<std::uint8_t>()(6, i), i % 8 == 2 ? 111 : 0) << i;
}

TEST(Batches, ChangeNoSet) {
  FeatureOptions options = dense;
  options.augment = "flips";
  options.enlarge = false;
  std::vector<Image> images(9);
  for (int i = 0; i < 9; ++i) images[i] = drawn(20 + 9 * i, 90 - 8 * i, grainy);
  images[3] = drawn(50, 50, [](int, int) { return grey(7); });
  images[5] = drawn(5, 50, grainy);
  for (const Index memory : {Index{1}, Index{1} << 30}) {
    Index seen = 0;
    const Job job({.device = "cpu", .memory = memory});
    extract_each(images, options, job, [&](Index i, const ExtractedImage& image) {
      ASSERT_EQ(i, seen++);
      if (i == 3 || i == 5) {
        EXPECT_THAT(image.outcome.error, testing::HasSubstr(i == 3 ? "blank" : "too small"));
      } else {
        EXPECT_EQ(content_of(image.sets), content_of(images[i], options));
      }
    });
    EXPECT_EQ(seen, 9);
  }
}

}  // namespace
}  // namespace relspace
