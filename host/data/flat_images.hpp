// A blank image is mostly a fault, such as a black frame, and its set is empty. But some classes
// are flat: paints, fabrics, skies. So the set keeps a swatch, which gives features when they are
// wanted.
#pragma once

#include "host/data/items.hpp"

namespace relspace {

// Gives the blank items their swatches and levels. `images` are those of the input.
void add_swatches(Items& items, std::span<const Image> images, const FeatureOptions& options,
                  const Job& job);

// Makes blank items usable, with the features of their swatches. Returns whether there were any.
bool use_blank_items(Items& items, const Job& job);
// The same for those of the classes in which they are the most. Such a class is an Error unless
// the features have colours, and the method sees them.
bool use_flat_classes(Items& items, bool sees_colours, const Job& job);

}  // namespace relspace
