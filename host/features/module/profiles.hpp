// Conversions to sRGB, by libvips. An ICC profile that is damaged, or that is for another colour
// space than the picture's, is ignored, as viewers do.
#pragma once

#include "host/features/module/decoding.hpp"

namespace relspace {

// Replaces CMYK or Lab with bytes of sRGB. Alpha stays.
void convert_colour_space(StoredImage& stored, const Decoding& decoding);

// Converts grey or RGB from the file's profile, with alpha as it is. Floats keep their unit.
void apply_profile(cv::Mat& pixels, const StoredImage& stored, Decoding& decoding);

}  // namespace relspace
