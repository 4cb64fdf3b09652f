#include "host/cli/command_line.hpp"

int main(int count, char** words) {
  const auto no_network = [](const auto&...) -> std::shared_ptr<const relspace::Extractor> {
    throw relspace::Error(
        "--features embed runs a network through PyTorch, so it needs the Python package's "
        "relspace command: pip install 'relspace[embed]', or in the source folder pip install "
        "'.[embed]'. This command takes the feature files that it writes");
  };
  return relspace::cli::run_command_line({words + 1, words + count}, no_network);
}
