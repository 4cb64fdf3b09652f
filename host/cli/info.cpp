#include "base/text.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/json.hpp"
#include "host/cli/tables.hpp"

namespace relspace::cli {
namespace {

void show_system(const Arguments& arguments) {
  const SystemInfo info = system_info(arguments.execution);
  if (arguments.json) {
    return print_json({{"version", version()},
                       {"device", info.device},
                       {"cpu_paths", info.cpu_paths},
                       {"gpus", info.gpus},
                       {"why_no_gpu", info.why_no_gpu},
                       {"threads", info.threads},
                       {"memory", info.memory},
                       {"images", info.images},
                       {"pyramid_match", info.pyramid_match}});
  }
  print(
      text("relspace ", version(),                        //
           "\nDevice in use:  ", info.device,             //
           "\nCPU paths:      ", joined(info.cpu_paths),  //
           "\nGPUs:           ", info.gpus.empty() ? "none: " + info.why_no_gpu : joined(info.gpus),
           "\nThreads:        ", info.threads,                            //
           "\nMemory:         ", fixed(info.memory / 0x1p30, 1), " GiB",  //
           "\nImages:         ", info.images ? "yes" : "no (the image module is absent)",
           "\nPyramid match:  ", info.pyramid_match ? "yes" : "no (left out of this build)", "\n"));
}

void show_model(const Arguments& arguments) {
  const Model model = Model::load(arguments.model);
  if (arguments.json) {
    return print_json({{"method", model.settings().at("method")},
                       {"classes", model.classes()},
                       {"calibrated", model.calibrated()},
                       {"novelty", model.has_novelty()},
                       {"settings", json_of(model.all_settings())}});
  }
  std::string words = text(model.classes().size(), " classes:\n  ", listed(model.classes(), "\n  "),
                           "\nScores are ",
                           model.is_detector()  ? "scaled so that the threshold is 1"
                           : model.calibrated() ? "calibrated"
                                                : "uncalibrated",
                           ".\nSettings:\n");
  for (const auto& [name, value] : model.all_settings())
    words += text("  ", printable(text(name, "=", value)), "\n");
  print(words);
}

}  // namespace

int run_info(const Arguments& arguments) {
  arguments.model.empty() ? show_system(arguments) : show_model(arguments);
  return 0;
}

}  // namespace relspace::cli
