// NumPy's arrays as sets, without a copy and without a call into Python for each.
#pragma once

#include <relspace/distances.hpp>

#include "python/bindings/bindings.hpp"

namespace relspace::python {

// `given` is an (n, D) array, an (S, n, D) array, or a list or tuple of (n, D) arrays. There is no
// result unless all are contiguous and aligned, and have one dimension and one type of descriptor.
// The result keeps the arrays alive.
std::optional<NamedSets> sets_in_place(nb::handle given, const std::string& source);

}  // namespace relspace::python
