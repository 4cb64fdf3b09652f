#include <relspace/contextual.hpp>
#include <relspace/evaluate.hpp>

#include <algorithm>

#include "python/bindings/bindings.hpp"

namespace relspace::python {
namespace {

// The test block if there is a test side, with the model's parts if there is a model.
nb::object kernel_of(const Model* model, const Dataset& data, const Dataset* test,
                     const Settings& settings, const Execution& execution) {
  const auto compute = [&] {
    const nb::gil_scoped_release released;
    if (model != nullptr) {
      return test ? pyramid_kernel(*model, data, *test, execution)
                  : pyramid_kernel(*model, data, execution);
    }
    return test ? pyramid_kernel(data, *test, settings, execution)
                : pyramid_kernel(data, settings, execution);
  };
  return numpy_of(compute().values);
}

}  // namespace

void bind_models(nb::module_& module) {
  nb::class_<Predictions>(module, "Predictions")
      .def_prop_ro("probabilities", [](const Predictions& p) { return numpy_of(p.probabilities); })
      .def_ro("labels", &Predictions::labels)
      .def_ro("errors", &Predictions::errors);

  nb::class_<TrainingSummary>(module, "TrainingSummary")
      .def_ro("groups", &TrainingSummary::groups)
      .def_ro("held_out_accuracy", &TrainingSummary::held_out_accuracy)
      .def_ro("held_out_low", &TrainingSummary::held_out_low)
      .def_ro("held_out_high", &TrainingSummary::held_out_high)
      .def_ro("duplicates", &TrainingSummary::duplicates)
      .def_ro("similar", &TrainingSummary::similar);

  nb::class_<Model>(module, "Model")
      .def_static("load", &Model::load, WithoutGil())
      .def("save", &Model::save, WithoutGil())
      .def("predict", &Model::predict, WithoutGil())
      .def_prop_ro("classes", &Model::classes)
      .def_prop_ro("integer_classes", &Model::integer_classes)
      .def_prop_ro("settings", &Model::settings)
      .def_prop_ro("extraction", &Model::extraction)
      .def_prop_ro("calibrated", &Model::calibrated);

  module.def(
      "train",
      [](const Dataset& data, const Settings& settings, const Execution& execution) {
        const Training training = train(data, settings, execution);
        return std::pair(training.model, training.summary);
      },
      WithoutGil());
  module.def(  // The label of each test item, run after run.
      "evaluate",
      [](const Dataset& data, int train_per_class, int test_per_class, int runs,
         const Settings& settings, const Execution& execution) {
        const Protocol protocol{
            .train_per_class = train_per_class, .test_per_class = test_per_class, .runs = runs};
        const Evaluation evaluation = evaluate(data, protocol, settings, execution);
        std::vector<int> labels(evaluation.outcomes.size());
        std::ranges::transform(evaluation.outcomes, labels.begin(), &Outcome::label);
        return labels;
      },
      WithoutGil());
  module.def("pyramid_kernel", kernel_of, nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg());
  module.def("contextual_descriptors", contextual_descriptors, WithoutGil());
}

}  // namespace relspace::python
