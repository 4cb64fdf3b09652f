#include "base/settings.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <ranges>

#include "base/text.hpp"

namespace relspace {
namespace {

template <class T>
std::optional<T> parsed(std::string_view typed) {
  T value{};
  const auto [end, error] = std::from_chars(typed.begin(), typed.end(), value);
  return error == std::errc() && end == typed.end() ? std::optional(value) : std::nullopt;
}

std::optional<double> parsed_fraction(std::string_view typed) {
  const size_t slash = typed.find('/');
  const auto above = parsed<double>(typed.substr(0, slash));
  const auto below = slash == std::string_view::npos ? 1 : parsed<double>(typed.substr(slash + 1));
  return above && below ? std::optional(*above / *below) : std::nullopt;
}

// The shortest text that reads back as the same values.
std::string written(const std::vector<double>& values) {
  std::vector<std::string> parts;
  for (const double value : values) {
    std::array<char, 32> digits{};
    parts.emplace_back(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  }
  return joined(parts, ",");
}

std::vector<std::string> split(const std::string& list) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(list, ',')) parts.emplace_back(part.begin(), part.end());
  return list.empty() ? std::vector{list} : parts;
}

}  // namespace

const std::string& SettingsReader::value(const std::string& name, const std::string& fallback) {
  const auto asked = asked_.find(name);
  return used_[name] = asked != asked_.end() ? asked->second : fallback;
}

Index SettingsReader::integer(const std::string& name, Index fallback, Index least, Index most) {
  const std::string typed = value(name, std::to_string(fallback));
  const auto result = parsed<Index>(typed);
  require<UsageError>(result && least <= *result && *result <= most, name, " is '", typed,
                      "', but must be a whole number from ", least, " to ", most);
  used_[name] = std::to_string(*result);
  return *result;
}

double SettingsReader::number(const std::string& name, double fallback, double least, double most) {
  const auto values = numbers(name, {fallback}, least, most);
  require<UsageError>(values.size() == 1, name, " is '", used_[name], "', but must be one number");
  return values[0];
}

std::vector<double> SettingsReader::numbers(const std::string& name,
                                            const std::vector<double>& fallback, double least,
                                            double most) {
  std::vector<double> values;
  for (const std::string& typed : split(value(name, written(fallback)))) {
    const auto result = parsed_fraction(typed);
    require<UsageError>(result && least <= *result && *result <= most, name, " is '", typed,
                        "', but must be a number from ", least, " to ", most);
    values.push_back(*result);
  }
  used_[name] = written(values);
  return values;
}

bool SettingsReader::flag(const std::string& name, bool fallback) {
  return choice(name, fallback ? "true" : "false", {"true", "false"}) == "true";
}

std::string SettingsReader::choice(const std::string& name, const std::string& fallback,
                                   const std::vector<std::string>& allowed) {
  const std::string& typed = value(name, fallback);
  require<UsageError>(std::ranges::count(allowed, typed) > 0, name, " is '", typed,
                      "', but must be one of: ", joined(allowed));
  return typed;
}

std::vector<std::string> SettingsReader::choices(const std::string& name,
                                                 const std::vector<std::string>& fallback,
                                                 const std::vector<std::string>& allowed) {
  auto values = split(value(name, joined(fallback, ",")));
  for (const std::string& typed : values) {
    require<UsageError>(std::ranges::count(allowed, typed) > 0, name, " has '", typed,
                        "', but must list some of: ", joined(allowed));
    require<UsageError>(std::ranges::count(values, typed) == 1, name, " has '", typed, "' twice");
  }
  return values;
}

}  // namespace relspace
