#include <relspace/explain.hpp>
#include <relspace/output.hpp>

#include <cmath>

#include "base/text.hpp"
#include "host/report/html.hpp"

namespace relspace {
namespace {

using html::name;
using html::percent;
using Pictures = std::map<std::string, Thumbnail>;  // By the name of the training item.

constexpr std::string_view style = R"(
body { max-width: 1120px }
section { border-top: 1px solid var(--line); margin-top: 24px; break-inside: avoid }
h2 { margin-top: 16px }
h3 { font-size: 15px; margin: 16px 0 8px }
.views { display: flex; flex-wrap: wrap; gap: 16px; align-items: start }
.views > div:last-child { flex: 1 1 240px }
.views td { padding: 1px 12px 1px 0 }
.views td + td { text-align: right }
.views tfoot { border-top: 1px solid var(--line) }
.map { position: relative }
.map img:not(:last-child) { filter: grayscale(1) contrast(0.7) brightness(1.15) }
.map img + img { position: absolute; inset: 0; width: 100%; height: 100% }
.map img:only-child { zoom: 5; background: #e6e9ec }
.error { color: var(--red) }
)";

// The size that gets the strongest colour. One cell in fifty may exceed it, so that a single spike
// does not dim the rest.
double colour_peak(std::vector<float> values) {
  for (float& value : values) value = std::abs(value);
  std::ranges::sort(values);
  return std::max(
      {values[values.size() * 49 / 50], values.back() / 4, std::numeric_limits<float>::min()});
}

// A bitmap with transparency, a pixel a cell, which the browser enlarges smoothly. BMP needs no
// encoder, so feature files get their maps without the image module.
std::string heat_bitmap(const Matrix<float>& heat) {
  std::string file = "BM";
  const auto append = [&](std::initializer_list<Index> words) {
    for (const Index word : words) {
      for (int shift = 0; shift < 32; shift += 8) file += static_cast<char>(word >> shift);
    }
  };
  constexpr Index header_bytes = 14 + 108;  // With a BITMAPV4HEADER.
  const Index pixel_bytes = 4 * heat.rows * heat.columns;
  append({header_bytes + pixel_bytes, 0, header_bytes, 108, heat.columns, -heat.rows});
  append({32 << 16 | 1, 3, pixel_bytes, 0, 0, 0, 0});        // 32 bits, one plane, with masks.
  append({0xFF0000, 0xFF00, 0xFF, 0xFF000000, 0x73524742});  // Red, green, blue, alpha; sRGB.
  file.resize(header_bytes);

  const double peak = colour_peak(heat.values);
  for (const float value : heat.values) {
    const double strength = std::min(std::abs(value) / peak, 1.0);
    const Index green = std::lround(40 + 190 * strength * strength);  // From red to yellow.
    const Index opacity = std::lround(255 * std::min(1.1 * strength, 0.75));
    append({opacity << 24 | (value > 0 ? 0xFF0000 | green << 8 : 0x1060E0)});
  }
  return file;
}

std::string heat_figure(const Explanation& explanation, const Thumbnail& photo) {
  if (explanation.heat.empty()) return "";
  return text("<div class=map>", html::picture(photo, ""), "<img alt='Map of the evidence' src='",
              html::data_url("image/bmp", heat_bitmap(explanation.heat)), "'></div>");
}

std::string coverage(const Explanation& e) {
  if (e.heat.empty()) return "There is no map: none of this evidence has a position.";
  const double share = std::abs(e.mapped) / (std::abs(e.mapped) + std::abs(e.unmapped));
  if (!std::isfinite(share)) return "The evidence sums to nothing.";
  return text("The map accounts for <b>", fixed(100 * share, 0), "%</b> of the evidence.");
}

std::string account(const Explanation& e) {
  const auto row = [](const char* part, double value) {
    return text("<tr><td>", part, "<td>", fixed(std::abs(value) < 0.005 ? 0 : value, 2));
  };
  return text("<div><p>Runner-up: <b>", name(e.runner_up), "</b> at ",
              percent(e.runner_up_probability), "</p><p>", coverage(e), "</p><table class=soft>",
              row("In the map", e.mapped), row("Without a place", e.unmapped),
              row("The class's baseline", e.baseline), "<tfoot>",
              row("Raw score", e.mapped + e.unmapped + e.baseline), "</table></div>");
}

std::string influences(const Explanation& explanation, const Pictures& pictures) {
  if (explanation.influences.empty()) return "";
  std::string figures;
  for (const Influence& influence : explanation.influences) {
    figures += text("<figure>", html::picture(pictures.at(influence.name), influence.name),
                    "<figcaption><b>", name(influence.label), "</b> +", fixed(influence.weight, 3),
                    influence.label == explanation.label ? "" : " by contrast", "<div class=soft>",
                    name(influence.name), "</div></figcaption></figure>\n");
  }
  return text("<h3>Training images that weighed most</h3>\n<div class=cards>\n", figures, "</div>");
}

std::string section(const Explanation& e, const Thumbnail& photo, const Pictures& pictures) {
  if (!e.error.empty()) {
    return text("<section><h2>No label</h2><p class=soft>", name(e.name), "</p><p class=error>",
                html::escaped(e.error), "</p></section>\n");
  }
  return text("<section><h2>", name(e.label), " <span class=soft>", percent(e.probability),
              "</span></h2><p class=soft>", name(e.name), "</p>\n<div class=views>",
              html::picture(photo, e.name), heat_figure(e, photo), account(e), "</div>\n",
              influences(e, pictures), "</section>\n");
}

// The image of that name, else the only one whose path ends with it: a model holds no whole path.
Image image_of(const std::string& item, const Dataset& training) {
  std::vector<std::filesystem::path> matches;
  const std::string suffix = "/" + item;
  for (size_t i = 0; i < training.images.size(); ++i) {
    if (training.names[i] == item) return training.image(static_cast<Index>(i));
    if (training.images[i].native().ends_with(suffix)) matches.push_back(training.images[i]);
  }
  return matches.size() == 1 ? matches[0] : std::filesystem::path();
}

Pictures training_pictures(std::span<const Explanation> explanations, const Dataset& training,
                           const Job& job) {
  Pictures pictures;
  for (const Explanation& explanation : explanations) {
    for (const Influence& influence : explanation.influences) pictures[influence.name];
  }
  if (training.size() == 0) return pictures;
  std::vector<Image> images;
  for (const auto& [item, picture] : pictures) images.push_back(image_of(item, training));
  std::vector<Thumbnail> made = thumbnails(images, 180, job);
  std::vector<std::string> missing;
  for (size_t i = 0; auto& [item, picture] : pictures) {
    picture = std::move(made[i++]);
    if (picture.jpeg.empty()) missing.push_back(item);
  }
  if (!missing.empty()) {
    job.warn(text(training.source, " has no readable picture for ", missing.size(),
                  " of the training images, such as ", missing[0]));
  }
  return pictures;
}

}  // namespace

void write_explanations(const Model& model, std::span<const Explanation> explanations,
                        const std::filesystem::path& path, const Dataset& training,
                        const Execution& execution) {
  run_job(execution, [&](const Job& job) {
    std::vector<Image> images;
    for (const Explanation& e : explanations) {
      images.push_back(e.error.empty() ? e.in_memory.value_or(e.image) : Image());
    }
    const std::vector<Thumbnail> photos = thumbnails(images, 360, job);
    const Pictures pictures = training_pictures(explanations, training, job);
    std::string body =
        text("<p class=soft>In each map, red and yellow speak for the label and blue against it.",
             model.calibrated() ? ""
                                : " The probabilities are uncalibrated: the model had too few "
                                  "examples to hold any out.",
             "</p>\n");
    for (size_t i = 0; i < explanations.size(); ++i) {
      body += section(explanations[i], photos[i], pictures);
    }
    write_text(path, html::page("Why each image got its label", style, body, model.all_settings()));
  });
}

}  // namespace relspace
