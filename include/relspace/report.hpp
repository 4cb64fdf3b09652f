// An evaluation as a page.
#pragma once

#include <relspace/evaluate.hpp>

namespace relspace {

// Writes one self-contained HTML file: the warnings, the confusion matrix, each class's figures,
// ROC curves and the worst mistakes, with thumbnails of those that are images.
RELSPACE_API void write_report(const Evaluation& evaluation, const std::filesystem::path& path,
                               const Execution& execution = {});

}  // namespace relspace
