#include <relspace/anomalies.hpp>

#include "python/bindings/bindings.hpp"

namespace relspace::python {

void bind_detectors(nb::module_& module) {
  nb::class_<DetectorSummary>(module, "DetectorSummary")
      .def_ro("least_false_alarms", &DetectorSummary::least_false_alarms)
      .def_ro("names", &DetectorSummary::names)
      .def_ro("scores", &DetectorSummary::scores);

  nb::class_<Inspection>(module, "Inspection")
      .def_ro("name", &Inspection::name)
      .def_ro("error", &Inspection::error)
      .def_ro("score", &Inspection::score)
      .def_prop_ro("oddest", [](const Inspection& i) { return std::pair(i.oddest.x, i.oddest.y); })
      .def_ro("nearest_name", &Inspection::nearest_name)
      .def_prop_ro("nearest",
                   [](const Inspection& i) { return std::pair(i.nearest.x, i.nearest.y); })
      .def_prop_ro("has_map", [](const Inspection& i) { return !i.cells.empty(); })
      .def("map", [](const Inspection& i) { return numpy_of(i.map()); });

  module.def("inspect", inspect, WithoutGil());
  module.def(
      "write_inspections",
      [](const Model& model, const std::vector<Inspection>& inspections,
         const std::filesystem::path& path, const Dataset* training, const Execution& execution) {
        write_inspections(model, inspections, path, training ? *training : Dataset(), execution);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), WithoutGil());
}

}  // namespace relspace::python
