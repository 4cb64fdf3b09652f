#include <relspace/kernels.hpp>

#include "python/bindings/bindings.hpp"

namespace relspace::python {

void bind_kernels(nb::module_& module) {
  using Floats = Table<const float>;
  using Counts = Table<const std::int32_t>;
  module.def(
      "gibbs_distributions",
      [](const Floats& points, const Floats& prototypes, float lambda, const Table<float>& out,
         const Execution& execution) {
        gibbs_distributions(view_of(points), view_of(prototypes), lambda, view_of(out), execution);
      },
      WithoutGil());
  module.def(
      "context_sums",
      [](const Floats& values, const Floats& positions, const OnHost<Index>& offsets, float alpha,
         bool squared, int parts, const Table<float>& out, const Execution& execution) {
        context_sums(view_of(values), view_of(positions), span_of(offsets), {alpha, squared, parts},
                     view_of(out), execution);
      },
      WithoutGil());
  module.def(
      "pyramid_histograms",
      [](const Floats& points, const OnHost<Index>& offsets, const Floats& centres,
         const OnHost<std::int32_t>& children, const Table<std::int32_t>& counts,
         const Execution& execution) {
        pyramid_histograms(view_of(points), span_of(offsets), view_of(centres), span_of(children),
                           view_of(counts), execution);
      },
      WithoutGil());
  module.def(
      "histogram_intersection",
      [](const Counts& a, const Counts& b, const OnHost<std::int32_t>& gains,
         const Table<float>& out, const Execution& execution) {
        histogram_intersection(view_of(a), view_of(b), span_of(gains), view_of(out), execution);
      },
      WithoutGil());
}

}  // namespace relspace::python
