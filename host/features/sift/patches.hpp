// Histograms of the gradients around a keypoint.
#pragma once

#include "host/features/sift/scale_space.hpp"
#include "host/features/sift/sift.hpp"

namespace relspace::sift {

// Appends a feature for each dominant direction at the pixel (x, y) of the layer, with its angle
// and descriptor. `sigma` is in the layer's pixels, and that of a layer from 0.5 to scales + 0.5.
void describe_keypoint(Plane layer, int x, int y, float sigma, cpu::Isa isa,
                       std::vector<Feature>& features);

}  // namespace relspace::sift
