#include <gmock/gmock.h>
#include <sys/stat.h>

#include "base/random.hpp"
#include "tests/features/drawing.hpp"

namespace relspace {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// A fine grid at the file's own size.
const FeatureOptions fine{
    .kinds = {"dense-sift"}, .enlarge = false, .colours = true, .bins = {2}, .steps = {3}};

auto refused_as(const std::string& cause) { return ThrowsMessage<ImageError>(HasSubstr(cause)); }

TEST(Decode, AnyFileNameWorks) {
  NEEDS_IMAGES();
  const ScratchFolder folder;
  for (const char* name : {"scan[page=7]", "a[1].jpg", "caf\xe9.png", "x.svg", "-"}) {
    write_file(folder / name, ppm(40, 30, ripples));
    EXPECT_THAT(listed(extract_image(folder / name, fine).sets.sizes),
                testing::ElementsAre(40, 30));
  }
}

TEST(Decode, AChangedFileIsReadAnew) {
  NEEDS_IMAGES();
  const ScratchFolder folder;
  for (const int width : {40, 50}) {
    write_file(folder / "a.ppm", ppm(width, 30, ripples));
    EXPECT_EQ(extract_image(folder / "a.ppm", fine).sets.sizes[0], width);
  }
}

TEST(Decode, WhatIsNoFileIsRefused) {
  NEEDS_IMAGES();
  const ScratchFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_THAT([&] { extract_image(folder / "absent", fine); }, refused_as("No such file"));
  EXPECT_THAT([&] { extract_image(folder / "pipe", fine); }, refused_as("not a regular file"));
  EXPECT_THAT([&] { extract_image(folder.path(), fine); }, refused_as("not a regular file"));
}

TEST(Decode, DocumentsAreNotRendered) {
  NEEDS_IMAGES();
  const std::string svg = R"(<svg xmlns="http://www.w3.org/2000/svg" width="99" height="99">)"
                          R"(<circle cx="50" cy="50" r="30"/></svg>)";
  EXPECT_THAT([&] { extract_content(svg, fine); }, refused_as("not an image"));
  EXPECT_THAT([&] { extract_content("1 2\n3 4\n", fine); }, refused_as("not an image"));
}

TEST(Decode, AHugeImageIsRefusedByItsHeader) {
  NEEDS_IMAGES();
  EXPECT_THAT([] { extract_content("P5\n20000 20000\n255\nab", fine); },
              refused_as("20000 x 20000 pixels, and the limit is 250 million"));
}

TEST(Decode, NoiseIsBlankButFaintContentIsNot) {
  NEEDS_IMAGES();
  Random random(1);
  const auto noisy = [&](const std::function<double(int, int)>& content) {
    return ppm(160, 120, [&](int x, int y) { return grey(content(x, y) + 2 * random.normal()); });
  };
  for (const char* kind : {"geometric-blur", "dense-sift"}) {
    const FeatureOptions options{.kinds = {kind}};
    EXPECT_THAT([&] { extract_content(noisy([](int, int) { return 90; }), options); },
                refused_as("blank"));
    const auto weave = [](int x, int y) {
      return 90 + 2 * (std::sin(x / 3.0) + std::sin(y / 3.0));
    };
    const auto speck = [](int x, int y) { return std::hypot(x - 50, y - 70) < 3 ? 110 : 90; };
    EXPECT_GT(extract_content(noisy(weave), options).sets.row_count(), 0);
    EXPECT_GT(extract_content(noisy(speck), options).sets.row_count(), 0);
  }
}

}  // namespace
}  // namespace relspace
