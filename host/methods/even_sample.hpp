#pragma once

#include "base/random.hpp"
#include "host/methods/method.hpp"

namespace relspace {

// Up to `count` examples, ascending, as evenly as can be from up to `class_limit` classes, and
// within a class from its groups.
std::vector<Index> even_sample(const Examples& examples, Index count, Index class_limit,
                               Random random);

}  // namespace relspace
