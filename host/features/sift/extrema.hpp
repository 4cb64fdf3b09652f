// Extrema of the difference of Gaussians.
#pragma once

#include "host/features/sift/scale_space.hpp"

namespace relspace::sift {

// Appends the places inside the border, in the band of rows from `top`, whose difference is beyond
// 1 grey level and is surpassed by none of its 26 neighbours.
void find_extrema(const Layers& layers, int top, cpu::Isa isa, std::vector<Place>& extrema);

}  // namespace relspace::sift
