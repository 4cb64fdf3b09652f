// Images to feature sets. All images pass through here.
#pragma once

#include "host/data/items.hpp"

namespace relspace {

// With a work folder, each image's features are kept there. They are found by the file's content,
// so they serve a file that was renamed too.
Items extract_images(const Dataset& input, const Extraction& extraction, const Job& job);

}  // namespace relspace
