// Deep samples seldom fill their type: 12 bits lie in 16, and floats have any unit.
#pragma once

#include <relspace/arrays.hpp>

namespace relspace {

// Planes of floats as planes of bytes, one below another. The last of two or four is alpha, and is
// laid over white. What is not a finite number becomes black. The range of the samples is taken to
// be `least_range` or more.
Matrix<std::uint8_t> stretched(std::vector<Matrix<float>> planes, double least_range);

}  // namespace relspace
