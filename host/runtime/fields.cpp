#include "host/runtime/fields.hpp"

#include <relspace/options.hpp>

#include <algorithm>
#include <limits>

#include "base/setting_values.hpp"

namespace relspace {
namespace {

std::string listed(const std::vector<double>& values) {
  std::vector<std::string> parts(values.size());
  std::ranges::transform(values, parts.begin(), shortest);
  return joined(parts, ",");
}

}  // namespace

Fields Fields::recorded(Settings given) {
  Fields fields(std::move(given));
  fields.complete_ = true;
  return fields;
}

void Fields::check_recorded(const std::string& name) const {
  require(!complete_ || given_.contains(name), "the setting ", name, " is missing");
}

std::optional<std::string> Fields::take(const std::string& name) const {
  check_recorded(name);
  return given(name);
}

std::optional<std::string> Fields::given(const std::string& name) const {
  const auto found = given_.find(name);
  return found != given_.end() ? std::optional(found->second) : std::nullopt;
}

bool Fields::present(const std::string& name, bool in_field) {
  declared_.insert(name);
  return in_field || given_.contains(name);
}

void Fields::write(const std::string& name, std::string value) {
  declared_.insert(name);
  written_[name] = std::move(value);
}

Index Fields::checked_integer(const std::string& name, Index value, Index least, Index most) {
  const auto typed = take(name);
  const std::optional<Index> result = typed ? parsed_whole(*typed) : value;
  if (!result || *result < least || *result > most) {
    throw UsageError(text(name, " is '", typed.value_or(text(value)),
                          "', but must be a whole number from ", least, " to ", most));
  }
  write(name, std::to_string(*result));
  return *result;
}

void Fields::integer(const std::string& name, std::optional<Index>& field, Index least,
                     Index most) {
  if (!present(name, field.has_value())) return;
  field = checked_integer(name, field.value_or(0), least, most);
}

void Fields::number(const std::string& name, double& field, double least, double most) {
  std::vector<double> values{field};
  numbers(name, values, least, most);
  require<UsageError>(values.size() == 1, name, " is '", written_[name],
                      "', but must be one number");
  field = values[0];
}

void Fields::number(const std::string& name, std::optional<double>& field, double least,
                    double most) {
  if (!present(name, field.has_value())) return;
  number(name, field.emplace(field.value_or(0)), least, most);
}

void Fields::numbers(const std::string& name, std::vector<double>& field, double least,
                     double most) {
  const auto check = [&](double value, const std::string& typed) {
    require<UsageError>(least <= value && value <= most, name, " is '", typed,
                        "', but must be a number from ", least, " to ", most);
  };
  if (const auto list = take(name)) {
    field.clear();
    for (const std::string& typed : split_at_commas(*list)) {
      field.push_back(parsed_fraction(typed).value_or(std::numeric_limits<double>::quiet_NaN()));
      check(field.back(), typed);
    }
  } else {
    require<UsageError>(!field.empty(), name, " is empty, but must list one number or more");
    for (const double value : field) check(value, shortest(value));
  }
  write(name, listed(field));
}

void Fields::optional_numbers(const std::string& name, std::vector<double>& field, double least,
                              double most) {
  if (present(name, !field.empty())) numbers(name, field, least, most);
}

void Fields::name(const std::string& name, std::string& field) {
  field = take(name).value_or(field);
  require<UsageError>(!field.empty(), name, " is empty, but must be a name");
  write(name, field);
}

void Fields::flag(const std::string& name, bool& field) {
  choice(name, field, {{"true", true}, {"false", false}});
}

void Fields::choice(const std::string& name, std::string& field,
                    const std::vector<std::string>& allowed) {
  field = take(name).value_or(field);
  require<UsageError>(std::ranges::count(allowed, field) > 0, name, " is '", field,
                      "', but must be one of: ", joined(allowed));
  write(name, field);
}

void Fields::choices(const std::string& name, std::vector<std::string>& field,
                     const std::vector<std::string>& allowed) {
  if (const auto list = take(name)) field = split_at_commas(*list);
  require<UsageError>(!field.empty(), name, " is empty, but must list some of: ", joined(allowed));
  for (const std::string& word : field) {
    require<UsageError>(std::ranges::count(allowed, word) > 0, name, " has '", word,
                        "', but must list some of: ", joined(allowed));
    require<UsageError>(std::ranges::count(field, word) == 1, name, " has '", word, "' twice");
  }
  write(name, joined(field, ","));
}

bool set_option(Execution& execution, const std::string& name, const std::string& value) {
  if (name == "device") {
    execution.device = value;
  } else if (name == "work_dir") {
    execution.work_dir = value;
  } else {
    Fields fields(Settings{{name, value}});
    fields.integer("threads", execution.threads, 0, std::numeric_limits<int>::max());
    fields.integer("memory", execution.memory, 0, std::numeric_limits<Index>::max());
    fields.flag("skip_unreadable", execution.skip_unreadable);
    return fields.declared().contains(name);
  }
  return true;
}

}  // namespace relspace
