// Evidence as a grid of numbers.
#pragma once

#include "base/frame.hpp"
#include "host/methods/method.hpp"

namespace relspace {

// Cells of nearly square shape that cover `frame`, 64 along its longer side. A spot near the border
// keeps its whole value, so the cells sum to what the spots do.
Matrix<float> heat_map(std::span<const Evidence::Spot> spots, const Frame& frame);

}  // namespace relspace
