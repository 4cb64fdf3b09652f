#include <relspace/contextual.hpp>

#include "base/text.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/json.hpp"

namespace relspace::cli {
namespace {

KernelTask task_of(const Arguments& arguments) {
  KernelTask task{.settings = arguments.settings,
                  .shard = shard_of(arguments),
                  .fit_first = arguments.fit_first};
  task.data = load_input(arguments.inputs[0], arguments);
  if (!arguments.test.empty()) task.test = load_input(arguments.test, arguments);
  if (!arguments.model.empty())
    task.model = load_model(arguments.model, arguments.settings, task.shard);
  const Settings recorded = task.model ? task.model->extraction() : task.data.extraction;
  task.data = with_network(std::move(task.data), arguments, recorded);
  if (task.test) task.test = with_network(*std::move(task.test), arguments, recorded);
  return task;
}

std::string summary_of(const KernelMatrix& kernel) {
  std::string summary = text("A kernel of ", kernel.row_names.size(), " rows and ",
                             kernel.column_names.size(), " columns.\n");
  for (size_t i = 0; i < kernel.classes.size(); ++i) {
    summary += text("Class ", i + 1, ": ", printable(kernel.classes[i]), "\n");
  }
  return summary;
}

}  // namespace

int run_kernel(const Arguments& arguments) {
  require<UsageError>(!arguments.output.ends_with(".npz"),
                      "a kernel is one array: end its name in .npy, or in .txt for LIBSVM");
  const KernelMatrix kernel =
      write_kernel(task_of(arguments), arguments.output, arguments.execution);
  if (arguments.json) {
    Json labels = Json::array();
    for (const int label : kernel.row_labels) {
      labels.push_back(label < 0 ? Json() : Json(kernel.classes[label]));
    }
    print_json({{"rows", kernel.row_names},
                {"columns", kernel.column_names},
                {"labels", labels},
                {"classes", kernel.classes}});
  } else {
    print(summary_of(kernel));
  }
  return 0;
}

}  // namespace relspace::cli
