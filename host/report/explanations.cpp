#include <relspace/explain.hpp>
#include <relspace/output.hpp>

#include <cmath>

#include "base/text.hpp"
#include "host/report/html.hpp"
#include "host/report/maps.hpp"

namespace relspace {
namespace {

using html::name;
using html::percent;
using Pictures = std::map<std::string, Thumbnail>;  // By the name of the training item.

constexpr std::string_view style = R"(
section { border-top: 1px solid var(--line); margin-top: 24px; break-inside: avoid }
h2 { margin-top: 16px }
h3 { font-size: 15px; margin: 16px 0 8px }
.account { display: flex; flex-wrap: wrap; gap: 0 48px }
.account > div + div { flex: 1 1 600px }
.account .cards { grid-template-columns: repeat(auto-fill, minmax(125px, 1fr)) }
.account .cards img { aspect-ratio: 1 }
.account td { padding: 1px 12px 1px 0 }
.account td + td { text-align: right }
.account tfoot { border-top: 1px solid var(--line) }
)";

std::string heat_figure(const Explanation& e, const Thumbnail& photo) {
  const html::ColourScale scale = html::evidence_scale(e.heat);
  return html::map_figure(photo, e.heat, scale,
                          html::colour_bar(scale, "Evidence against and for the label"));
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
  return text("<div><h3>The evidence</h3><p>", coverage(e), "</p><table class=soft>",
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
  return text("<div><h3>Training images that weighed most</h3>\n<div class=cards>\n", figures,
              "</div></div>");
}

std::string doubt(const Explanation& e) {
  if (e.novelty.value_or(0) <= 1) return "";
  return text(
      "<p class=warning>This image is unlike all training images, and may be of none of "
      "the classes. Its novelty is ",
      fixed(*e.novelty, 2), ", and the limit is 1.</p>");
}

std::string section(const Explanation& e, const Thumbnail& photo, const Pictures& pictures) {
  if (!e.error.empty()) {
    return text("<section><h2>No label</h2><p class=soft>", name(e.name), "</p><p class=error>",
                html::escaped(e.error), "</p></section>\n");
  }
  return text(
      "<section><h2><span class=soft>Predicted:</span> ", name(e.label), " <span class=soft>",
      percent(e.probability), "</span></h2><p class=soft>", name(e.name), "</p><p>Runner-up: <b>",
      name(e.runner_up), "</b> at ", percent(e.runner_up_probability), "</p>", doubt(e),
      "\n<div class=views>", html::photo_figure(photo, e.name), heat_figure(e, photo),
      "</div>\n<div class=account>", account(e), influences(e, pictures), "</div></section>\n");
}

Pictures training_pictures(std::span<const Explanation> explanations, const Dataset& training,
                           const Job& job) {
  Pictures pictures;
  for (const Explanation& explanation : explanations) {
    for (const Influence& influence : explanation.influences) pictures[influence.name];
  }
  if (training.size() == 0) return pictures;
  std::vector<Image> images;
  for (const auto& [item, picture] : pictures) images.push_back(training_image(item, training));
  std::vector<Thumbnail> made = thumbnails(images, 280, job);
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
    const std::vector<Thumbnail> photos = thumbnails(images, html::large_side, job);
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
