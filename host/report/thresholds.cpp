#include "host/report/thresholds.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "host/report/charts.hpp"
#include "host/report/html.hpp"

namespace relspace::html {
namespace {

std::string section(const char* id, const char* heading, std::string_view introduction,
                    const std::string& charts, const char* header, const std::string& rows) {
  return text("<h2>", heading, "</h2>\n<p class=soft>", introduction, "</p>\n<div id=", id,
              " class=charts>", charts, "<table class=figures><thead><tr><th>Threshold", header,
              "</thead>\n<tbody>", rows, "</table></div>\n");
}

std::string row(double threshold, double first, double second) {
  return text("<tr><td>", std::setprecision(15), threshold, "<td>", percent(first), "<td>",
              percent(second), "\n");
}

}  // namespace

std::string error_section(std::span<const ErrorRates> curve, std::string_view introduction,
                          const std::optional<ErrorRates>& in_use) {
  if (curve.empty()) return "";
  Line both;
  Line misses{.label = "Misses", .colour = red};
  Line false_alarms{.label = "False alarms"};
  for (const ErrorRates& at : curve) {
    both.points.push_back({at.false_alarm_rate, at.miss_rate});
    misses.points.push_back({at.threshold, at.miss_rate});
    false_alarms.points.push_back({at.threshold, at.false_alarm_rate});
  }
  Chart trade{{"False alarms"}, {"Misses"}, {both}};
  if (in_use) {
    trade.marks = {
        {{in_use->false_alarm_rate, in_use->miss_rate}, text("threshold ", in_use->threshold)}};
  }
  // A few very high scores must not squeeze the part in which there is a choice.
  const double low = curve.front().threshold;
  const double no_alarms = std::ranges::find(curve, 0, &ErrorRates::false_alarm_rate)->threshold;
  const double high = std::min(curve.back().threshold, low + std::max(3 * (no_alarms - low), 1.0));
  for (Line* line : {&misses, &false_alarms}) {
    std::erase_if(line->points, [&](const Point& point) { return point.x > high; });
  }
  const Chart rates{{"Threshold", low, high, false}, {"Errors"}, {misses, false_alarms}};

  std::string rows;
  for (const ErrorRates& at : operating_points(curve)) {
    rows += row(at.threshold, at.miss_rate, at.false_alarm_rate);
  }
  return section("errors", "Misses against false alarms", introduction, svg(trade) + svg(rates),
                 "<th>Misses<th>False alarms", rows);
}

std::string coverage_section(std::span<const Coverage> curve) {
  if (curve.empty()) return "";
  Line both;
  Line coverage{.label = "Coverage", .colour = red};
  Line accuracy{.label = "Accuracy"};
  for (const Coverage& at : curve) {
    both.points.push_back({at.coverage, at.accuracy});
    coverage.points.push_back({at.threshold, at.coverage});
    accuracy.points.push_back({at.threshold, at.accuracy});
  }
  const double least = std::ranges::min(curve, {}, &Coverage::accuracy).accuracy;
  Chart trade{{"Coverage"}, {"Accuracy", std::min(std::floor(10 * least) / 10, 0.9)}, {both}};
  const Chart shares{{"Threshold", 0, 1, false}, {"Share"}, {coverage, accuracy}};

  std::string rows;
  for (const Coverage& at : operating_points(curve)) {
    rows += row(at.threshold, at.coverage, at.accuracy);
    constexpr double room_for_words = 0.12;
    if (trade.marks.empty() || trade.marks.back().at.x - at.coverage > room_for_words) {
      trade.marks.push_back({{at.coverage, at.accuracy}, text(at.threshold)});
    }
  }
  return section("coverage", "Accuracy against coverage",
                 "<code>predict --reject-below</code> leaves out labels whose score is under a "
                 "threshold. Coverage is the share of images that keep their label, and accuracy "
                 "the share of those that are right. Each dot is marked with its threshold.",
                 svg(trade) + svg(shares), "<th>Coverage<th>Accuracy", rows);
}

}  // namespace relspace::html
