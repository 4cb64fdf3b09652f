// Images to feature sets. All images pass through here.
#pragma once

#include "host/data/items.hpp"

namespace relspace {

// The built-in features that `input` gets under `extraction`; none if it has a user's extractor.
std::optional<FeatureOptions> builtin_options(const Dataset& input, const Extraction& extraction);

// With a work folder, each file's built-in features are kept there. They are found by the file's
// content, so they serve a file that was renamed too.
Items extract_images(const Dataset& input, const Extraction& extraction, const Job& job);

}  // namespace relspace
