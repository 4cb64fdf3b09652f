#include "host/report/charts.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "host/report/html.hpp"

namespace relspace::html {
namespace {

// Room around the square, in pixels.
constexpr int left_margin = 58;
constexpr int right_margin = 18;
constexpr int bottom_margin = 42;
constexpr int line_height = 18;
constexpr int least_tick_gap = 48;

// From 0 at the axis's low end to 1 at its high end.
double along(const Axis& axis, double value) {
  return std::clamp((value - axis.low) / (axis.high - axis.low), 0.0, 1.0);
}

std::string words_at(double x, double y, const char* anchor, std::string_view words,
                     const std::string& attributes = "") {
  return text("<text x='", fixed(x, 1), "' y='", fixed(y, 1), "' text-anchor='", anchor, "' ",
              attributes, ">", escaped(words), "</text>");
}

std::string axes(const Chart& chart) {
  const int side = chart.side;
  const auto number = [](const Axis& axis, double value) {
    return axis.shares ? text(100 * value, "%") : text(value);
  };
  std::string grid;
  std::string words;
  for (const double value : ticks(chart.x.low, chart.x.high, side / least_tick_gap)) {
    const double x = side * along(chart.x, value);
    grid += text("M", fixed(x, 1), " 0v", side);
    words += words_at(x, side + 16, "middle", number(chart.x, value));
  }
  for (const double value : ticks(chart.y.low, chart.y.high, side / least_tick_gap)) {
    const double y = side * (1 - along(chart.y, value));
    grid += text("M0 ", fixed(y, 1), "h", side);
    words += words_at(-6, y + 4, "end", number(chart.y, value));
  }
  return text("<rect width='", side, "' height='", side, "'/><path d='", grid, "'/>", words,
              words_at(side / 2.0, side + bottom_margin - 6, "middle", chart.x.label, "class=axis"),
              words_at(-side / 2.0, 13 - left_margin, "middle", chart.y.label,
                       "class=axis transform='rotate(-90)'"));
}

// In a square of 100, with y down. Points that fall on the one before are left out, so that a
// line's size is bounded.
std::string polyline(const Chart& chart, const Line& line) {
  std::string points;
  std::pair<long, long> last{-1, -1};
  for (const auto& [x, y] : line.points) {
    const std::pair point(std::lround(500 * along(chart.x, x)),
                          std::lround(500 - 500 * along(chart.y, y)));
    if (std::exchange(last, point) != point) {
      points += text(point.first / 5.0, ",", point.second / 5.0, " ");
    }
  }
  return text("<polyline stroke='", line.colour, "' opacity='", fixed(line.opacity, 2),
              "' transform='scale(", chart.side / 100.0, ")' points='", points, "'/>");
}

// The words go towards the middle of the chart.
std::string dot(const Chart& chart, const Mark& mark) {
  const double x = chart.side * along(chart.x, mark.at.x);
  const double y = chart.side * (1 - along(chart.y, mark.at.y));
  const bool leftwards = x > 0.7 * chart.side;
  return text("<circle r='4' cx='", fixed(x, 1), "' cy='", fixed(y, 1), "'/>",
              words_at(x + (leftwards ? -7 : 7), y + (y < line_height ? 16 : -7),
                       leftwards ? "end" : "start", mark.label, "class=mark"));
}

}  // namespace

std::vector<double> ticks(double low, double high, int most_gaps) {
  const double least = (high - low) / std::max(most_gaps, 1);
  const double power = std::pow(10, std::floor(std::log10(least)));
  double step = 10 * power;
  for (const double factor : {5, 2, 1}) step = factor * power >= least ? factor * power : step;
  constexpr double rounding = 1e-9;
  std::vector<double> values;
  for (long i = std::lround(std::ceil(low / step - rounding)); i <= high / step + rounding; ++i) {
    values.push_back(i * step);
  }
  return values;
}

std::string svg(const Chart& chart) {
  std::string drawing = axes(chart);
  int top_margin = 10;
  for (const Line& line : chart.lines) {
    drawing += polyline(chart, line);
    if (line.label.empty()) continue;
    drawing +=
        text("<path d='M0 ", -top_margin - 4, "h20' style='stroke-width:3;stroke:", line.colour,
             "'/>", words_at(26, -top_margin, "start", line.label, "class=axis"));
    top_margin += line_height;
  }
  for (const Mark& mark : chart.marks) drawing += dot(chart, mark);
  const int width = left_margin + chart.side + right_margin;
  return text("<svg class=chart role=img aria-label='", escaped(chart.y.label), " against ",
              escaped(chart.x.label), "' width='", width, "' viewBox='", -left_margin, " ",
              -top_margin, " ", width, " ", top_margin + chart.side + bottom_margin, "'>", drawing,
              "</svg>");
}

}  // namespace relspace::html
