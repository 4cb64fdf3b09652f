#pragma once

#include <relspace/sets.hpp>

#include <functional>

namespace relspace {

// As FeatureSets::check_finite. `passed` hears of each block of some MiB that has been read.
void check_finite(const FeatureSets& sets, const std::string& what,
                  const std::function<void(const Array<std::byte>&)>& passed);

}  // namespace relspace
