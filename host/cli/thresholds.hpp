// What each threshold costs, as JSON and as tables.
#pragma once

#include <relspace/thresholds.hpp>

#include "host/cli/json.hpp"

namespace relspace::cli {

// A list with an object for each point.
Json json_of(std::span<const ErrorRates> curve);
Json json_of(std::span<const Coverage> curve);

// The operating points, in columns.
std::string threshold_table(std::span<const ErrorRates> curve);
std::string threshold_table(std::span<const Coverage> curve);

}  // namespace relspace::cli
