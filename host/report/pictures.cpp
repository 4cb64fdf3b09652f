#include <relspace/output.hpp>
#include <relspace/pictures.hpp>

#include "base/text.hpp"
#include "host/features/extract.hpp"
#include "host/features/image_module.hpp"
#include "host/report/thumbnails.hpp"

namespace relspace {

Pixels read_pixels(const std::filesystem::path& file, Index area) {
  const FeatureOptions options{.pixels = area};
  options.validate();
  try {
    return {image_module().pixels(file, options)};
  } catch (const NoFeatures& error) {
    return {.error = error.what()};
  } catch (const ImageError& error) {
    return {.error = error.what(), .unreadable = true};
  }
}

void write_contact_sheet(std::span<const std::filesystem::path> images,
                         std::span<const std::string> captions, const std::filesystem::path& path,
                         const Execution& execution) {
  constexpr int side = 240;
  constexpr size_t most = 1000;
  require<UsageError>(!images.empty() && images.size() <= most, "a contact sheet shows 1 to ", most,
                      " images, not ", images.size());
  require<UsageError>(captions.empty() || captions.size() == images.size(), "there are ",
                      captions.size(), " captions for ", images.size(), " images");
  run_job(execution, [&](const Job& job) {
    std::vector<std::string> pictures;
    for (auto& [jpeg, error] : thumbnails(images, side, job)) {
      require(!jpeg.empty(), images[pictures.size()].string(), ": ", error);
      pictures.push_back(std::move(jpeg));
    }
    write_text(path, image_module().contact_sheet(pictures, captions, side));
  });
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
