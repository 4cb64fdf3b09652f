// Every operation of this folder. Each also has a naive form in kernels/reference, and a problem in
// kernels/problems.
#pragma once

#include "kernels/operations/arrays.hpp"
#include "kernels/operations/colours.hpp"
#include "kernels/operations/dense_sift.hpp"
#include "kernels/operations/learning.hpp"
#include "kernels/operations/mixtures.hpp"
#include "kernels/operations/pixels.hpp"
#include "kernels/operations/points.hpp"
#include "kernels/operations/rows.hpp"
#include "kernels/operations/spaces.hpp"
#include "kernels/operations/summaries.hpp"
#include "kernels/operations/vectors.hpp"

namespace relspace {

inline constexpr auto all_operations = array_operations + row_operations + learning_operations +
                                       point_operations + mixture_operations + vector_operations +
                                       space_operations + pixel_operations + sift_operations +
                                       colour_operations + summary_operations;

}  // namespace relspace
