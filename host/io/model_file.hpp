// A model on disk: a zip of .npy arrays and manifest.json.
#pragma once

#include <relspace/dataset.hpp>

#include "base/named_arrays.hpp"

namespace relspace {

struct ModelFile {
  Settings settings;
  Settings extraction;
  std::vector<std::string> classes;
  std::vector<std::string> examples;  // The training items' names.
  NamedArrays arrays;
};

// The same content always gives the same bytes.
void write_model_file(const ModelFile& model, const std::filesystem::path& path);

// A file that is damaged, no model, or of a newer format is an Error that names it.
ModelFile read_model_file(const std::filesystem::path& path);

}  // namespace relspace
