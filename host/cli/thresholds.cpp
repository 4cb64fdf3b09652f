#include "host/cli/thresholds.hpp"

#include "base/text.hpp"
#include "host/cli/tables.hpp"

namespace relspace::cli {

Json json_of(std::span<const ErrorRates> curve) {
  Json points = Json::array();
  for (const auto& [threshold, misses, false_alarms] : curve) {
    points.push_back(
        {{"threshold", threshold}, {"miss_rate", misses}, {"false_alarm_rate", false_alarms}});
  }
  return points;
}

Json json_of(std::span<const Coverage> curve) {
  Json points = Json::array();
  for (const auto& [threshold, coverage, accuracy] : curve) {
    points.push_back({{"threshold", threshold}, {"coverage", coverage}, {"accuracy", accuracy}});
  }
  return points;
}

std::string threshold_table(std::span<const ErrorRates> curve) {
  std::vector<Row> rows{{"threshold", "misses", "false alarms"}};
  for (const auto& [threshold, misses, false_alarms] : operating_points(curve)) {
    rows.push_back(
        {text(std::setprecision(15), threshold), percent(misses), percent(false_alarms)});
  }
  return in_columns(rows);
}

std::string threshold_table(std::span<const Coverage> curve) {
  std::vector<Row> rows{{"threshold", "coverage", "accuracy"}};
  for (const auto& [threshold, coverage, accuracy] : operating_points(curve)) {
    rows.push_back({fixed(threshold, 2), percent(coverage), percent(accuracy)});
  }
  return in_columns(rows);
}

}  // namespace relspace::cli
