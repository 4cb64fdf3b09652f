// Which pages of a TIFF file make its picture.
#pragma once

#include <vector>

#include "host/features/module/tiff_file.hpp"

namespace relspace {

struct TiffPages {
  std::vector<std::unique_ptr<TiffFile>> pages;  // One, or one for each channel.
  bool of_a_microscope = false;                  // If so, each of its channels counts.
};

// Passes over previews. Refuses raw camera files, and stacks that the file declares as such.
TiffPages picture_pages(const Source& source);

}  // namespace relspace
