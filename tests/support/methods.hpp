#pragma once

#include "host/methods/resolved_options.hpp"

namespace relspace {

// The method of this name, for feature sets of this kind.
inline std::shared_ptr<const Method> method_named(const std::string& name, Settings settings = {},
                                                  const std::string& features = "external") {
  settings["method"] = name;
  const Dataset data{.extraction = {{"features", features}}};
  return ResolvedOptions::of(parse_options(settings, data), data).method;
}

}  // namespace relspace
