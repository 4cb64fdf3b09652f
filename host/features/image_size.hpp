#pragma once

#include <relspace/image.hpp>

#include "host/features/decoding_budget.hpp"

namespace relspace {

struct ImageSize {
  Index width = 0;
  Index height = 0;
};

// Upright, and before any resizing. Nothing if the image cannot be read.
std::optional<ImageSize> size_of(const Image& image, DecodingBudget& budget);

}  // namespace relspace
