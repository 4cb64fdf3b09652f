#include <relspace/pictures.hpp>
#include <relspace/summarize.hpp>

#include "base/text.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/json.hpp"
#include "host/cli/tables.hpp"

namespace relspace::cli {
namespace {

void check_sheet(const std::string& sheet, const Dataset& data) {
  for (const std::filesystem::path& image : data.images) {
    std::error_code absent;
    require<UsageError>(!std::filesystem::equivalent(sheet, image, absent), "writing ", sheet,
                        " would replace an image of ", data.source);
  }
}

}  // namespace

int run_summarize(const Arguments& arguments) {
  require<UsageError>(arguments.sheet.empty() || arguments.sheet.ends_with(".png") ||
                          arguments.sheet.ends_with(".PNG"),
                      "--sheet writes PNG, so its name must end in .png");
  const Dataset input = with_network(load_input(arguments.inputs[0], arguments), arguments);
  require<UsageError>(arguments.sheet.empty() || !input.images.empty(),
                      "--sheet needs images, but ", input.source, " holds features");
  const Execution& execution = arguments.execution;
  const Dataset against =
      arguments.against.empty()
          ? Dataset{}
          : with_network(read_input(arguments.against, execution, arguments.reading), arguments,
                         input.extraction);
  check_sheet(arguments.sheet, input);
  check_sheet(arguments.sheet, against);
  const Dataset chosen = input.select(
      arguments.against.empty()
          ? summarize(input, arguments.count, arguments.settings, execution)
          : summarize_against(input, against, arguments.count, arguments.settings, execution));
  if (!arguments.sheet.empty()) {
    write_contact_sheet(chosen.images, chosen.names, arguments.sheet, execution);
  }
  if (arguments.json) {
    print_json({{"names", chosen.names}});
  } else {
    print(listed(chosen.names, "\n") + "\n");
  }
  return 0;
}

}  // namespace relspace::cli
