// From the paths in a table to the files that they mean.
#pragma once

#include <map>
#include <unordered_map>

#include "host/runtime/job.hpp"

namespace relspace {

// A table made on Windows has backslashes between folders.
std::string with_slashes(std::string name);

class ImageFinder {
 public:
  // The file that `name` means, starting from `root`. Failing the name as written, it may differ in
  // its slashes, its Unicode form or its letter case, or lack its extension. If that fits two files
  // equally well, it is an Error.
  std::optional<std::filesystem::path> find(const std::filesystem::path& root,
                                            const std::string& name);

 private:
  // The names in a folder under their folded forms; those of images also without their extensions.
  using Entries = std::unordered_map<std::string, std::vector<std::string>>;
  const Entries& entries_of(const std::filesystem::path& folder);
  std::optional<std::string> entry_like(const std::filesystem::path& folder,
                                        const std::string& name, bool is_file);

  std::map<std::filesystem::path, Entries> folders_;
};

struct TablePaths {
  std::filesystem::path table;
  std::filesystem::path root;  // As the user gave it, if they did.
  std::vector<std::string> names;
  std::vector<std::string> labels;  // Or empty. They tell apart like-named files in class folders.

  std::filesystem::path start() const { return root.empty() ? table.parent_path() : root; }
};

// The file for each name; as written for one that is missing, which reading it will report. If all
// are missing, they are searched for below a root that was given. Failing that, an Error says what
// nearly matches.
std::vector<std::filesystem::path> find_images(const TablePaths& paths, ImageFinder& finder,
                                               const Job& job);

}  // namespace relspace
