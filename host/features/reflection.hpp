// What a left-right reflection of the image does to the built-in descriptors.
#pragma once

#include <relspace/arrays.hpp>

#include <string_view>

namespace relspace {

// Value i of a reflected descriptor is value columns[i] of the plain one. `kind` is one of
// FeatureOptions::kinds.
std::vector<Index> reflected_columns(std::string_view kind);

}  // namespace relspace
