#include "host/report/thumbnails.hpp"

#include "host/features/extract.hpp"
#include "host/features/image_module.hpp"

namespace relspace {

std::vector<Thumbnail> thumbnails(std::span<const std::filesystem::path> files, int side,
                                  const Job& job) {
  std::vector<Thumbnail> result(files.size());
  Stage stage(job, "Making thumbnails", std::ssize(files));
  parallel_for(std::ssize(files), [&](Index i) {
    try {
      if (!files[i].empty()) result[i].jpeg = image_module().thumbnail(files[i], side);
    } catch (const ImageError& error) {
      result[i].error = error.what();
    }
    stage.advance();
  });
  return result;
}

}  // namespace relspace
