// Folders of images, as people keep them.
#pragma once

#include <relspace/dataset.hpp>

#include "host/runtime/job.hpp"

namespace relspace {

// Every image below `folder` but masks, sorted by the bytes of its relative path, which is its
// name. If `folder` has classes, each image is labelled with the sub-folder it is in, or "" if in
// none.
Dataset read_image_folder(const std::filesystem::path& folder, const ReadOptions& options,
                          const Job& job);

// The same for a folder that must have classes. Warns of the sub-folders without images.
Dataset read_class_folders(const std::filesystem::path& folder, const ReadOptions& options,
                           const Job& job);

}  // namespace relspace
