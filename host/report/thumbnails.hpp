// Small copies of images, for pages and contact sheets.
#pragma once

#include <relspace/image.hpp>

#include "host/runtime/job.hpp"

namespace relspace {

struct Thumbnail {
  std::string jpeg;   // Empty if there is no picture.
  std::string error;  // Why not.
  double aspect = 1;  // Its width over its height.
};

// Each fits a square of `side`, and fills a small one. An empty path gives neither a picture nor an
// error.
std::vector<Thumbnail> thumbnails(std::span<const Image> images, int side, const Job& job);

}  // namespace relspace
