// Photos large enough to show a defect, maps of values over them, and the maps' colour scale.
#pragma once

#include "host/report/thumbnails.hpp"

namespace relspace::html {

// The longer side of a photo that is looked at closely, in pixels.
inline constexpr int large_side = 1000;

// A map is clear at `clear`, and turns red and then yellow on the way to `peak`.
struct ColourScale {
  double clear = 0;
  double peak = 1;         // Above `clear`.
  bool two_sided = false;  // Whether lower values turn blue, at the same rate.
};

// Two-sided around 0, for the map's strongest places.
ColourScale evidence_scale(const Matrix<float>& heat);

// The colours with their values, and plain text below them.
std::string colour_bar(const ColourScale& scale, std::string_view caption);

// Each of these is a <figure>, with markup as its caption, or nothing if there is nothing to show.
// In a <div class=views> they stand side by side, as large as the screen allows.
std::string photo_figure(const Thumbnail& photo, std::string_view description,
                         std::string_view caption = "");
// `map` has equal cells that cover the photo, which may be absent.
std::string map_figure(const Thumbnail& photo, const Matrix<float>& map, const ColourScale& scale,
                       std::string_view caption);

}  // namespace relspace::html
