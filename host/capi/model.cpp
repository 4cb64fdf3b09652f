#include <algorithm>
#include <limits>

#include "host/capi/handles.hpp"

using namespace relspace;
using namespace relspace::capi;

relspace_status relspace_train(const relspace_data* data, const relspace_options* options,
                               relspace_model** model) {
  return created(model, [&] {
    const auto& [execution, settings] = or_defaults(options);
    return train(not_null(data, "data")->with_copies(), settings, execution).model;
  });
}

relspace_status relspace_model_load(const char* path, relspace_model** model) {
  return created(model, [&] { return Model::load(not_null(path, "path")); });
}

relspace_status relspace_model_save(const relspace_model* model, const char* path) {
  return guarded([&] { not_null(model, "model")->model.save(not_null(path, "path")); });
}

void relspace_model_free(relspace_model* model) { delete model; }

int32_t relspace_model_class_count(const relspace_model* model) {
  return model != nullptr ? static_cast<int32_t>(model->model.classes().size()) : 0;
}

const char* relspace_model_class(const relspace_model* model, int32_t label) {
  if (label < 0 || label >= relspace_model_class_count(model)) return nullptr;
  return model->model.classes()[label].c_str();
}

relspace_status relspace_predict(const relspace_model* model, const relspace_data* input,
                                 const relspace_options* options, int32_t* labels,
                                 float* probabilities) {
  return relspace_predict_with_novelty(model, input, options, labels, probabilities, nullptr);
}

relspace_status relspace_predict_with_novelty(const relspace_model* model,
                                              const relspace_data* input,
                                              const relspace_options* options, int32_t* labels,
                                              float* probabilities, float* novelty) {
  return guarded([&] {
    const Dataset& items = not_null(input, "input")->data;
    const Predictions result =
        not_null(model, "model")->model.predict(items, or_defaults(options).execution);
    if (labels != nullptr) std::ranges::copy(result.labels, labels);
    if (probabilities != nullptr) std::ranges::copy(result.probabilities.values, probabilities);
    if (novelty != nullptr) {
      std::fill_n(novelty, items.size(), std::numeric_limits<float>::quiet_NaN());
      std::ranges::copy(result.novelty, novelty);
    }
    std::vector<std::string> failures;
    for (Index item = 0; item < items.size(); ++item) {
      if (result.labels[item] < 0)
        failures.push_back(text(items.names[item], ": ", result.errors[item]));
    }
    require(failures.empty(), joined(failures, "\n"));
  });
}
