// What --json prints.
#pragma once

#include <relspace/dataset.hpp>

#include <nlohmann/json.hpp>
#include <optional>

#include "base/printable.hpp"
#include "host/cli/terminal.hpp"

namespace relspace::cli {

using Json = nlohmann::ordered_json;

// JSON cannot hold bytes that are not UTF-8: they become U+FFFD. Control characters are escaped,
// which leaves the values as they are.
std::string json_text(const Json& value);

inline void print_json(const Json& value) { print(json_text(value)); }

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// Numbers and flags get their own types.
Json json_of(const Settings& settings);

}  // namespace relspace::cli
