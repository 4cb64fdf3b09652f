#include <relspace/output.hpp>
#include <relspace/pictures.hpp>

#include "base/text.hpp"
#include "host/data/extraction.hpp"
#include "host/features/image_module.hpp"
#include "host/features/working_images.hpp"
#include "host/report/thumbnails.hpp"

namespace relspace {
namespace {

void write_sheet(const Dataset& data, std::span<const std::string> captions,
                 const std::filesystem::path& path, const Execution& execution) {
  constexpr int side = 240;
  constexpr size_t most = 1000;
  const size_t count = data.images.size();
  require<UsageError>(1 <= count && count <= most, "a contact sheet shows 1 to ", most,
                      " images, not ", count);
  require<UsageError>(captions.empty() || captions.size() == count, "there are ", captions.size(),
                      " captions for ", count, " images");
  run_job(execution, [&](const Job& job) {
    check_dataset(data, job);
    std::vector<std::string> pictures;
    for (auto& [jpeg, error, aspect] : thumbnails(data.all_images(), side, job)) {
      require(!jpeg.empty(), data.names[pictures.size()], ": ", error);
      pictures.push_back(std::move(jpeg));
    }
    write_text(path, image_module().contact_sheet(pictures, captions, side));
  });
}

}  // namespace

Pixels read_pixels(const Image& image, Index area) {
  FeatureOptions{.pixels = area}.validate();
  if (const auto* pixels = std::get_if<PixelArray>(&image)) check_pixels(*pixels, "the image");
  const Job job({.device = "cpu"});
  DecodedBatch batch = decode_batch({&image, 1}, {area}, {SampleRange::Kind::image}, 0, job);
  Matrix<std::uint8_t> rgb = std::move(rgb_images(batch, job)[0]);
  return {std::move(rgb), batch.outcomes[0].error, batch.outcomes[0].status == Status::unreadable};
}

void write_contact_sheet(std::span<const std::filesystem::path> images,
                         std::span<const std::string> captions, const std::filesystem::path& path,
                         const Execution& execution) {
  write_sheet(Dataset::of(std::vector(images.begin(), images.end())), captions, path, execution);
}

void write_contact_sheet(const Dataset& images, const std::filesystem::path& path,
                         const Execution& execution) {
  write_sheet(images, images.names, path, execution);
}

void draw_demo(const std::filesystem::path& folder, const Execution& execution) {
  constexpr int per_shape = 20;
  constexpr Index count = per_shape * std::ssize(demo_shapes);
  const ImageModule& module = image_module();
  for (const char* shape : demo_shapes) {
    std::error_code error;
    std::filesystem::create_directories(folder / shape, error);
    require(!error, (folder / shape).string(), ": ", error.message());
  }
  run_job(execution, [&](const Job& job) {
    Stage stage(job, "Drawing shapes", count);
    parallel_for(count, [&](Index i) {
      const int shape = static_cast<int>(i / per_shape);
      const int number = static_cast<int>(i % per_shape) + 1;
      const std::string name = text(demo_shapes[shape], number < 10 ? "_0" : "_", number, ".jpg");
      write_text(folder / demo_shapes[shape] / name, module.demo_drawing(shape, number));
      stage.advance();
    });
  });
}

}  // namespace relspace
