#include "host/report/maps.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "host/report/charts.hpp"
#include "host/report/html.hpp"

namespace relspace::html {
namespace {

// Alpha, red, green and blue, from the top byte down.
Index colour_of(double value, const ColourScale& scale) {
  const double signed_strength = (value - scale.clear) / (scale.peak - scale.clear);
  const double strength = std::abs(std::clamp(signed_strength, scale.two_sided ? -1.0 : 0, 1.0));
  const Index green = std::lround(40 + 190 * strength * strength);  // From red to yellow.
  const Index opacity = std::lround(255 * std::min(1.1 * strength, 0.75));
  return opacity << 24 | (signed_strength > 0 ? 0xFF0000 | green << 8 : 0x1060E0);
}

// A bitmap with transparency, a pixel a cell, which the browser enlarges smoothly. BMP needs no
// encoder, so feature files get their maps without the image module.
std::string bitmap(const Matrix<float>& map, const ColourScale& scale) {
  std::string file = "BM";
  const auto append = [&](std::initializer_list<Index> words) {
    for (const Index word : words) {
      for (int shift = 0; shift < 32; shift += 8) file += static_cast<char>(word >> shift);
    }
  };
  constexpr Index header_bytes = 14 + 108;  // With a BITMAPV4HEADER.
  const Index pixel_bytes = 4 * map.rows * map.columns;
  append({header_bytes + pixel_bytes, 0, header_bytes, 108, map.columns, -map.rows});
  append({32 << 16 | 1, 3, pixel_bytes, 0, 0, 0, 0});        // 32 bits, one plane, with masks.
  append({0xFF0000, 0xFF00, 0xFF, 0xFF000000, 0x73524742});  // Red, green, blue, alpha; sRGB.
  file.resize(header_bytes);
  for (const float value : map.values) append({colour_of(value, scale)});
  return file;
}

std::string figure(double aspect, std::string_view content, std::string_view caption) {
  return text("<figure class=view style='--aspect:", fixed(aspect, 4), "'>", content,
              "<figcaption>", caption, "</figcaption></figure>\n");
}

}  // namespace

// One cell in fifty may exceed the peak, so that a single spike does not dim the rest.
ColourScale evidence_scale(const Matrix<float>& heat) {
  std::vector<float> sizes = heat.values;
  for (float& size : sizes) size = std::abs(size);
  std::ranges::sort(sizes);
  const bool any = !sizes.empty() && sizes.back() > 0;
  return {0, any ? std::max<double>(sizes[sizes.size() * 49 / 50], sizes.back() / 4.0) : 1, true};
}

std::string colour_bar(const ColourScale& scale, std::string_view caption) {
  constexpr int steps = 20;
  const double low = scale.two_sided ? 2 * scale.clear - scale.peak : scale.clear;
  std::string colours;
  for (int i = 0; i <= steps; ++i) {
    const Index argb = colour_of(std::lerp(low, scale.peak, 1.0 * i / steps), scale);
    colours += text(",#", std::hex, std::setfill('0'), std::setw(8),
                    (argb << 8 | argb >> 24) & 0xFFFFFFFF);
  }
  std::string numbers;
  for (const double value : ticks(low, scale.peak, 5)) {
    numbers += text("<span style='left:", percent((value - low) / (scale.peak - low)), "'>", value,
                    "</span>");
  }
  return text("<div class=scale><div style='background:linear-gradient(to right", colours,
              "),#c4c4c4'>", numbers, "</div>", escaped(caption), "</div>");
}

std::string photo_figure(const Thumbnail& photo, std::string_view description,
                         std::string_view caption) {
  return photo.jpeg.empty() ? "" : figure(photo.aspect, picture(photo, description), caption);
}

std::string map_figure(const Thumbnail& photo, const Matrix<float>& map, const ColourScale& scale,
                       std::string_view caption) {
  if (map.empty()) return "";
  return figure(photo.jpeg.empty() ? 1.0 * map.columns / map.rows : photo.aspect,
                text("<div class=map>", picture(photo, ""), "<img alt='Map' src='",
                     data_url("image/bmp", bitmap(map, scale)), "'></div>"),
                caption);
}

}  // namespace relspace::html
