// The charts and tables by which a threshold is chosen.
#pragma once

#include <relspace/thresholds.hpp>

#include <optional>

namespace relspace::html {

// Each is a section with its heading, or nothing if the curve is empty.

// `introduction` is markup that says what the score, a miss and a false alarm are. `in_use` is the
// threshold that predict applies, with its rates.
std::string error_section(std::span<const ErrorRates> curve, std::string_view introduction,
                          const std::optional<ErrorRates>& in_use = {});

std::string coverage_section(std::span<const Coverage> curve);

}  // namespace relspace::html
