#include "base/text.hpp"
#include "host/cli/commands.hpp"

namespace relspace::cli {

Dataset with_network(Dataset data, const Arguments& arguments, const Settings& recorded) {
  if (data.images.empty()) return data;
  const Settings& settings = recorded.empty() ? arguments.settings : recorded;
  const auto kind = settings.find("features");
  // Contextual descriptors of tokens are not what the network gives.
  const bool embeds = kind == settings.end()
                          ? !arguments.network.empty()
                          : kind->second == "embed" && !settings.contains("vocabulary");
  if (embeds) {
    data.extractor = arguments.load_network(arguments.network, arguments.settings, recorded,
                                            arguments.execution.device);
  }
  require<UsageError>(embeds || arguments.network.empty(),
                      "--network goes with --features embed, or with a model that was trained so");
  return data;
}

std::vector<Dataset> with_network(std::vector<Dataset> inputs, const Arguments& arguments,
                                  const Settings& recorded) {
  for (Dataset& input : inputs) input = with_network(std::move(input), arguments, recorded);
  return inputs;
}

}  // namespace relspace::cli
