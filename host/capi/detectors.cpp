#include <relspace/anomalies.hpp>

#include <algorithm>

#include "host/capi/handles.hpp"

using namespace relspace;
using namespace relspace::capi;

struct relspace_inspections {
  std::vector<Inspection> all;
};

namespace {

const Inspection& item_of(const relspace_inspections* inspections, int64_t item) {
  const std::vector<Inspection>& all = not_null(inspections, "inspections")->all;
  require<UsageError>(0 <= item && item < std::ssize(all), "there is no item ", item, " among ",
                      all.size());
  const Inspection& one = all[item];
  require(one.error.empty(), one.name, ": ", one.error);
  return one;
}

}  // namespace

int relspace_model_is_detector(const relspace_model* model) {
  return model != nullptr && model->model.is_detector() ? 1 : 0;
}

relspace_status relspace_inspect(const relspace_model* detector, const relspace_data* input,
                                 const relspace_options* options,
                                 relspace_inspections** inspections) {
  return created(inspections, [&] {
    return inspect(not_null(detector, "detector")->model, not_null(input, "input")->data,
                   or_defaults(options).execution);
  });
}

void relspace_inspections_free(relspace_inspections* inspections) { delete inspections; }

relspace_status relspace_inspection_verdict(const relspace_inspections* inspections, int64_t item,
                                            relspace_verdict* verdict) {
  return guarded([&] {
    const Inspection& one = item_of(inspections, item);
    *not_null(verdict, "verdict") = {
        one.score,    one.anomalous() ? 1 : 0,  one.height,    one.width,    one.oddest.x,
        one.oddest.y, one.nearest_name.c_str(), one.nearest.x, one.nearest.y};
  });
}

relspace_status relspace_inspection_map(const relspace_inspections* inspections, int64_t item,
                                        float* map) {
  return guarded([&] {
    const Inspection& one = item_of(inspections, item);
    require(!one.cells.empty(), one.name, " has no map: its descriptors have no positions");
    std::ranges::copy(one.map().values, not_null(map, "map"));
  });
}
