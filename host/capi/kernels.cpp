// The kernels of the contextual method.
#include <relspace/kernels.hpp>

#include "host/capi/handles.hpp"

using namespace relspace;
using namespace relspace::capi;

relspace_status relspace_gibbs_distributions(const float* points, int64_t point_count,
                                             const float* prototypes, int64_t prototype_count,
                                             int64_t dimension, float lambda,
                                             const relspace_options* options, float* out) {
  return guarded([&] {
    gibbs_distributions(matrix_of(points, point_count, dimension, "points"),
                        matrix_of(prototypes, prototype_count, dimension, "prototypes"), lambda,
                        matrix_of(out, point_count, prototype_count, "out"),
                        or_defaults(options).execution);
  });
}

relspace_status relspace_context_sums(const float* values, int64_t width, const float* positions,
                                      const int64_t* offsets, int64_t set_count, float alpha,
                                      int squared, int parts, const relspace_options* options,
                                      float* out) {
  return guarded([&] {
    const auto bounds = offsets_of(offsets, set_count);
    const Index rows = bounds.back();
    context_sums(matrix_of(values, rows, width, "values"),
                 matrix_of(positions, rows, 2, "positions"), bounds, {alpha, squared != 0, parts},
                 matrix_of(out, parts * rows, width, "out"), or_defaults(options).execution);
  });
}

relspace_status relspace_pyramid_histograms(const float* points, int64_t dimension,
                                            const int64_t* offsets, int64_t set_count,
                                            const float* centres, const int32_t* children,
                                            int64_t node_count, const relspace_options* options,
                                            int32_t* counts) {
  return guarded([&] {
    const auto bounds = offsets_of(offsets, set_count);
    pyramid_histograms(matrix_of(points, bounds.back(), dimension, "points"), bounds,
                       matrix_of(centres, node_count, dimension, "centres"),
                       span_of(children, node_count + 1, "children"),
                       matrix_of(counts, set_count, node_count, "counts"),
                       or_defaults(options).execution);
  });
}

relspace_status relspace_histogram_intersection(const int32_t* a, int64_t a_count, const int32_t* b,
                                                int64_t b_count, const int32_t* gains,
                                                int64_t node_count, const relspace_options* options,
                                                float* out) {
  return guarded([&] {
    histogram_intersection(matrix_of(a, a_count, node_count, "a"),
                           matrix_of(b, b_count, node_count, "b"),
                           span_of(gains, node_count, "gains"),
                           matrix_of(out, a_count, b_count, "out"), or_defaults(options).execution);
  });
}
