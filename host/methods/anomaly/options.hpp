// The settings of the anomaly method.
#pragma once

#include "host/methods/method.hpp"
#include "host/runtime/cost.hpp"

namespace relspace {

void declare(Fields& fields, AnomalyOptions& options);
inline void resolve(AnomalyOptions& /*options*/, const Extraction& /*extraction*/) {}
std::unique_ptr<Method> make_method(const AnomalyOptions& options, const Extraction& extraction);
Cost fit_cost(const AnomalyOptions& options, const SetCounts& examples, double fits);
Cost scoring_cost(const AnomalyOptions& options, const SetCounts& sets, double examples);

namespace anomaly {

// The features for these images: finer for large photos, unless `fields` gives the pixels.
FeatureOptions features_for(const Dataset& images, Effort effort, Fields fields);

}  // namespace anomaly
}  // namespace relspace
