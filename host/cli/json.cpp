#include "host/cli/json.hpp"

namespace relspace::cli {

std::string json_text(const Json& value) {
  return printable_lines(value.dump(2, ' ', false, Json::error_handler_t::replace)) + "\n";
}

Json json_of(const Settings& settings) {
  Json all = Json::object();
  for (const auto& [name, typed] : settings) {
    const Json value = Json::parse(typed, nullptr, false);
    all[name] = value.is_number() || value.is_boolean() ? value : Json(typed);
  }
  return all;
}

}  // namespace relspace::cli
