#include <gmock/gmock.h>

#include <relspace/dataset.hpp>
#include <relspace/explain.hpp>
#include <relspace/pictures.hpp>
#include <relspace/report.hpp>
#include <relspace/summarize.hpp>

#include <set>

#include "tests/features/drawing.hpp"

namespace relspace {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(ContactSheet, PutsImagesInReadingOrderWhateverTheCaptions) {
  NEEDS_IMAGES();
  const ScratchFolder folder;
  const std::vector<int> levels = {0, 119, 119, 0};
  std::vector<std::filesystem::path> images;
  for (const int level : levels) {
    images.push_back(folder / text(images.size()));
    write_file(images.back(), ppm(30, 30, [&](int, int) { return grey(level); }));
  }
  const std::vector<std::string> captions = {"<b>a&", "", "caf\xe9", std::string(300, 'w')};
  write_contact_sheet(images, captions, folder / "sheet.png");
  EXPECT_TRUE(read_file(folder / "sheet.png").starts_with("\x89PNG"));

  const FeatureSets sheet = extract_image(folder / "sheet.png", {.kinds = {"dense-sift"},
                                                                 .pixels = 1'000'000,
                                                                 .enlarge = false,
                                                                 .colours = true,
                                                                 .bins = {2},
                                                                 .steps = {90}})
                                .sets;
  const auto lightness_at = [&](float x, float y) {
    for (Index row = 0; row < sheet.row_count(); ++row) {
      if (sheet.positions[2 * row] >= x && sheet.positions[2 * row + 1] >= y) {
        return int{sheet.colours[row * FeatureSets::colour_dimension]};
      }
    }
    return -1;
  };
  EXPECT_THAT((std::array{lightness_at(90, 90), lightness_at(340, 90), lightness_at(600, 90),
                          lightness_at(90, 360), lightness_at(340, 360)}),
              testing::ElementsAre(0, 128, 128, 0, 255));
}

TEST(ContactSheet, NamesAnUnreadableImageAndWritesNothing) {
  NEEDS_IMAGES();
  const ScratchFolder folder;
  const std::vector images = {folder / "absent.jpg"};
  EXPECT_THAT([&] { write_contact_sheet(images, {}, folder / "sheet.png"); },
              ThrowsMessage<Error>(HasSubstr("absent.jpg: No such file")));
  EXPECT_THROW(write_contact_sheet({}, {}, folder / "sheet.png"), UsageError);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(Pages, OfImagesInMemoryAreThoseOfTheirFiles) {
  NEEDS_IMAGES();
  const ScratchFolder folder;
  std::vector<Image> files;
  std::vector<Image> arrays;
  std::vector<std::string> labels;
  for (int i = 0; i < 8; ++i) {
    const auto pixel = [&](int x, int y) { return i < 4 ? grainy(x + i, y) : grainy(y, x + i); };
    files.emplace_back(folder / text(i));
    write_file(folder / text(i), ppm(70, 50, pixel));
    arrays.emplace_back(drawn(70, 50, pixel));
    labels.emplace_back(i < 5 ? "a" : "b");  // One is wrong, so the report shows a mistake.
  }
  const auto pages_of = [&](std::span<const Image> images) {
    Dataset data = Dataset::of(images, labels);
    for (Index i = 0; i < data.size(); ++i) data.names[i] = text(i);
    const Settings settings{{"effort", "fast"}, {"pixels", "5000"}};
    const Model model = train(data, settings).model;
    write_report(evaluate(data, {.folds = 2}, settings), folder / "report");
    write_explanations(model, explain(model, data), folder / "why", data);
    write_contact_sheet(data.select(summarize(data, 3, {{"pixels", "5000"}})), folder / "sheet");
    return std::array{read_file(folder / "report"), read_file(folder / "why"),
                      read_file(folder / "sheet")};
  };
  const auto pages = pages_of(arrays);
  EXPECT_THAT(pages[0], HasSubstr("image/jpeg"));
  EXPECT_THAT(pages[1], HasSubstr("image/jpeg"));
  EXPECT_TRUE(pages == pages_of(files));
}

TEST(Demo, DrawsTheSameDistinctImagesEveryTime) {
  NEEDS_IMAGES();
  const ScratchFolder folder;
  draw_demo(folder / "a");
  draw_demo(folder / "b", {.threads = 1});
  const Dataset data = read_data(folder / "a");
  std::set<std::string> contents;
  for (const std::string& name : data.names) {
    const std::string content = read_file(folder / "a" / name);
    EXPECT_TRUE(content == read_file(folder / "b" / name)) << name;
    contents.insert(content);
  }
  EXPECT_EQ(contents.size(), 100);
  EXPECT_EQ(std::set(data.labels.begin(), data.labels.end()).size(), 5);
}

}  // namespace
}  // namespace relspace
