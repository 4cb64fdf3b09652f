#include <relspace/explain.hpp>

#include "host/cli/commands.hpp"
#include "host/cli/detectors.hpp"
#include "host/cli/json.hpp"

namespace relspace::cli {
namespace {

Json json_of(const Explanation& e) {
  if (!e.error.empty()) {
    return {{"name", e.name},
            {"label", nullptr},
            {"score", nullptr},
            {"error", e.error},
            {"novelty", nullptr}};
  }
  Json influences = Json::array();
  for (const auto& [name, label, weight] : e.influences) {
    influences.push_back({{"name", name}, {"label", label}, {"weight", weight}});
  }
  Json heat;
  for (Index row = 0; row < e.heat.rows; ++row) {
    heat.push_back(std::vector(e.heat.row(row).begin(), e.heat.row(row).end()));
  }
  return {{"name", e.name},
          {"label", e.label},
          {"score", e.probability},
          {"error", nullptr},
          {"novelty", or_null(e.novelty)},
          {"runner_up", {{"label", e.runner_up}, {"score", e.runner_up_probability}}},
          {"raw_scores", e.raw_scores},
          {"mapped", e.mapped},
          {"unmapped", e.unmapped},
          {"baseline", e.baseline},
          {"influences", influences},
          {"heat", heat}};
}

}  // namespace

int run_explain(const Arguments& arguments) {
  const Model model = load_model(arguments.model, arguments.settings);
  const Dataset training = arguments.data.empty()
                               ? Dataset()
                               : read_input(arguments.data, arguments.execution,
                                            {arguments.reading.columns, arguments.reading.root});
  std::vector<Explanation> explanations;
  const std::vector<Dataset> inputs = with_network(
      without_copies(load_inputs(arguments, /*keep_going=*/true)), arguments, model.extraction());
  if (model.is_detector()) return explain_detector(model, inputs, training, arguments);
  const Execution execution = execution_for(inputs, arguments);
  for (const Dataset& part : inputs) {
    std::ranges::move(explain(model, part, execution), std::back_inserter(explanations));
  }
  write_explanations(model, explanations, arguments.output, training, arguments.execution);

  int status = 0;
  Json rows = Json::array();
  for (const Explanation& explanation : explanations) {
    if (arguments.json) rows.push_back(json_of(explanation));
    if (explanation.error.empty()) continue;
    tell(explanation.name + ": " + explanation.error);
    status = 1;
  }
  if (arguments.json) print_json(rows);
  return status;
}

}  // namespace relspace::cli
