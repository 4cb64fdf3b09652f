#include <relspace/distances.hpp>

#include "base/text.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/json.hpp"

namespace relspace::cli {

int run_distances(const Arguments& arguments) {
  const DistanceOptions options{.reduce = reduce_named(arguments.reduce),
                                .squared = arguments.squared,
                                .paired = arguments.paired,
                                .top = arguments.top,
                                .indices = !arguments.indices.empty(),
                                .quantize = arguments.quantize,
                                .metric = metric_named(arguments.metric),
                                .neighbors = arguments.neighbors};
  options.validate();
  const DistanceFiles files{arguments.output, arguments.indices, shard_of(arguments),
                            arguments.reverse_indices};
  const NamedSets a = read_input(arguments.inputs[0], arguments.execution, arguments.reading);
  const NamedSets b = arguments.inputs.size() > 1
                          ? read_input(arguments.inputs[1], arguments.execution, arguments.reading)
                          : a;
  const double error_bound = write_distances(files, a, b, options, arguments.execution);

  const auto [rows, columns] = distances_shape(a.sets, b.sets, options);
  if (arguments.json) {
    print_json({{"rows", rows},
                {"columns", columns / std::max<Index>(options.neighbors, 1)},
                {"error_bound", error_bound}});
  } else if (error_bound > 0) {
    arguments.execution.warn(text(
        "rounding to 8 bits moved no distance to a nearest descriptor by more than ", error_bound));
  }
  return 0;
}

}  // namespace relspace::cli
