// The stages of the contextual method, for use with other classifiers.
#pragma once

#include <relspace/model.hpp>
#include <relspace/shards.hpp>

namespace relspace {

// Rows and columns follow the input. An item without features has 0 with every item, itself
// included, and a warning names it. Every other item has 1 with itself.
struct KernelMatrix {
  Matrix<float> values;
  std::vector<std::string> row_names;
  std::vector<std::string> column_names;
  // The columns' classes sorted by their bytes, then those that only rows have. So a training
  // kernel and its test block number the classes alike.
  std::vector<std::string> classes;
  std::vector<int> row_labels;  // Positions in `classes`; -1 for a row without a label.
};

// The pyramid match kernel of `data` with itself. The settings are those of the contextual method.
RELSPACE_API KernelMatrix pyramid_kernel(const Dataset& data, const Settings& settings = {},
                                         const Execution& execution = {});
// (test, training). The PCA, prototypes and trees are those of pyramid_kernel(training).
RELSPACE_API KernelMatrix pyramid_kernel(const Dataset& training, const Dataset& test,
                                         const Settings& settings = {},
                                         const Execution& execution = {});

// The same two with ContextualOptions.
RELSPACE_API KernelMatrix pyramid_kernel(const Dataset& data, const MethodOptions& options,
                                         const Execution& execution = {});
RELSPACE_API KernelMatrix pyramid_kernel(const Dataset& training, const Dataset& test,
                                         const MethodOptions& options,
                                         const Execution& execution = {});

// The same two with the PCA, prototypes and trees of a contextual model. Nothing is fitted, so a
// value depends on its two items alone.
RELSPACE_API KernelMatrix pyramid_kernel(const Model& model, const Dataset& data,
                                         const Execution& execution = {});
RELSPACE_API KernelMatrix pyramid_kernel(const Model& model, const Dataset& training,
                                         const Dataset& test, const Execution& execution = {});

// Any of those kernels.
struct KernelTask {
  Dataset data;
  std::optional<Dataset> test;
  std::optional<Model> model;
  Settings settings;    // Used without a model.
  Shard shard;          // Which of the rows. It needs a model, as shards must share one fit.
  Index fit_first = 0;  // Without a model, fits on so many of `data`'s first items. 0 means all.
  std::optional<MethodOptions> options;  // In place of `settings`.
};

// Writes it block by block, within `execution.memory`, and returns all of it but the values.
// A path that ends in .npy gets float32. Any other gets LIBSVM's precomputed format, with
// row_labels + 1 as the classes.
RELSPACE_API KernelMatrix write_kernel(const KernelTask& task, const std::filesystem::path& path,
                                       const Execution& execution = {});

// The input with each point's descriptor replaced by its contextual ones, as float32: for each
// alpha of the model, and within that for each part, a value for each prototype. `context` is "cd"
// (one part) or "pcd" (left and right, above, below); empty, it is the model's.
RELSPACE_API Dataset contextual_descriptors(const Model& model, const Dataset& input,
                                            const std::string& context = {},
                                            const Execution& execution = {});

}  // namespace relspace
