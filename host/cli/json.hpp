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
inline std::string json_text(const Json& value) {
  return printable_lines(value.dump(2, ' ', false, Json::error_handler_t::replace)) + "\n";
}

inline void print_json(const Json& value) { print(json_text(value)); }

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// Numbers and flags get their own types.
inline Json json_of(const Settings& settings) {
  Json all = Json::object();
  for (const auto& [name, typed] : settings) {
    const Json value = Json::parse(typed, nullptr, false);
    all[name] = value.is_number() || value.is_boolean() ? value : Json(typed);
  }
  return all;
}

}  // namespace relspace::cli
