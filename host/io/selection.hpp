// --include and --exclude.
#pragma once

#include <relspace/dataset.hpp>

namespace relspace {

// Whether a pattern of ReadOptions matches a relative path, or a folder on that path.
bool matches_any(std::span<const std::string> patterns, const std::string& name);

inline bool is_selected(const std::string& name, const ReadOptions& options) {
  return (options.include.empty() || matches_any(options.include, name)) &&
         !matches_any(options.exclude, name);
}

}  // namespace relspace
