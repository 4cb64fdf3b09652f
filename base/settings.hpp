// Turns settings as typed into checked values, and records every value that was used.
#pragma once

#include <relspace/dataset.hpp>

namespace relspace {

// Each call returns the value that was asked for, else `fallback`. A bad value is a UsageError.
class SettingsReader {
 public:
  explicit SettingsReader(Settings asked) : asked_(std::move(asked)) {}

  Index integer(const std::string& name, Index fallback, Index least, Index most);
  // Takes fractions too, such as 1/800.
  double number(const std::string& name, double fallback, double least, double most);
  // One or more, separated by commas.
  std::vector<double> numbers(const std::string& name, const std::vector<double>& fallback,
                              double least, double most);
  bool flag(const std::string& name, bool fallback);
  std::string choice(const std::string& name, const std::string& fallback,
                     const std::vector<std::string>& allowed);
  // One or more of `allowed`, separated by commas.
  std::vector<std::string> choices(const std::string& name,
                                   const std::vector<std::string>& fallback,
                                   const std::vector<std::string>& allowed);

  bool asked(const std::string& name) const { return asked_.contains(name); }

  // Every setting read so far. Reading these again gives the same values.
  const Settings& used() const { return used_; }

 private:
  const std::string& value(const std::string& name, const std::string& fallback);

  Settings asked_;
  Settings used_;
};

}  // namespace relspace
