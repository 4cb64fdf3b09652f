// Deep samples seldom fill their type: 12 bits lie in 16, and floats have any unit.
#pragma once

#include <relspace/options.hpp>

namespace relspace {

struct Stretched {
  Matrix<std::uint8_t> planes;  // One below another.
  ImageLevels levels;
};

// Planes of floats as planes of bytes. The last of two or four is alpha, and is laid over the
// backdrop. What is not a finite number becomes black. Unless `range` gives it, the range of the
// samples is taken to be `least_range` or more.
Stretched stretched(std::vector<Matrix<float>> planes, const SampleRange& range, double least_range,
                    std::uint8_t backdrop);

// Whether the plane holds nothing but independent noise around one level.
bool is_noise(MatrixView<const std::uint8_t> plane);

}  // namespace relspace
