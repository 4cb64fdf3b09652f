// Line charts with labelled axes, as SVG.
#pragma once

#include <string>
#include <vector>

namespace relspace::html {

inline constexpr const char* blue = "#2166ac";
inline constexpr const char* red = "#c8401e";

struct Axis {
  std::string label;
  double low = 0;
  double high = 1;     // Above `low`.
  bool shares = true;  // Whether its numbers are shown as percentages.
};

struct Point {
  double x = 0;
  double y = 0;
};

struct Line {
  std::vector<Point> points;
  std::string label;  // For the legend; or empty.
  const char* colour = blue;
  double opacity = 1;
};

// A dot with words beside it.
struct Mark {
  Point at;
  std::string label;
};

// Labels are plain text.
struct Chart {
  Axis x;
  Axis y;
  std::vector<Line> lines;
  std::vector<Mark> marks;
  int side = 320;  // Of the square that is drawn in, in pixels.
};

std::string svg(const Chart& chart);

// Round numbers from `low` to `high` that make at most `most_gaps` gaps.
std::vector<double> ticks(double low, double high, int most_gaps);

}  // namespace relspace::html
