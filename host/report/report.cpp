#include <relspace/output.hpp>
#include <relspace/report.hpp>

#include <cmath>
#include <numeric>
#include <set>

#include "base/text.hpp"
#include "host/learn/metrics.hpp"
#include "host/report/html.hpp"

namespace relspace {
namespace {

using html::escaped;
using html::name;
using html::percent;

constexpr std::string_view style = R"(
.headline { display: flex; flex-wrap: wrap; gap: 8px 48px; margin-top: 16px }
.headline b { display: block; font-size: 28px; color: #1c2329 }
#warnings { margin-top: 16px; padding: 8px 16px; border-left: 4px solid var(--red); background: #fdf3f0 }
#warnings h2 { margin: 0 }
.wide { overflow-x: auto }
#confusion { table-layout: fixed; width: 0; line-height: 1;
             font-size: min(14px, var(--cell) * 0.8) }
#confusion th { font-weight: normal; padding: 0 }
#confusion th, #confusion th div { overflow: hidden; white-space: nowrap; text-overflow: ellipsis }
#confusion thead th { width: var(--cell); vertical-align: bottom }
#confusion thead td { width: 13em }
#confusion thead div { writing-mode: vertical-rl; rotate: 180deg; max-height: 13em;
                       margin: 0 auto 6px }
#confusion tbody th { text-align: right; padding-right: 6px }
#confusion tbody td { height: var(--cell); padding: 0; text-align: center; overflow: hidden;
                      font-size: min(14px, var(--cell) * 1.4 / max(var(--digits, 1), 2));
                      border: 1px solid #eceff2;
                      background: linear-gradient(to right, #eceff2 1px, #0000 0) -1px 0/var(--cell) }
#confusion tbody tr:hover { background: #fff3c4 }
#classes th, #classes td { padding: 3px 12px; text-align: right;
                           border-bottom: 1px solid var(--line) }
#classes th:first-child { text-align: left; padding-left: 0 }
#classes tbody th { font-weight: normal }
#classes svg { display: block; width: 208px; height: 12px }
#curves { grid-template-columns: repeat(auto-fill, minmax(110px, 1fr)) }
#curves polyline { fill: none; stroke: var(--blue); stroke-width: 2; stroke-linejoin: round }
)";

std::string headline(const Evaluation& evaluation) {
  const auto figure = [](const auto& value, const auto& meaning) {
    return text("<div><b>", value, "</b>", meaning, "</div>");
  };
  std::string figures = figure(percent(evaluation.accuracy), "mean per-class recall");
  figures += figure(
      text(fixed(100 * evaluation.accuracy_low, 1), " to ", percent(evaluation.accuracy_high)),
      "its 95% interval");
  if (evaluation.runs.size() > 1) {
    const auto [low, high] = std::ranges::minmax(evaluation.runs);
    figures += figure(text(fixed(100 * low, 1), " to ", percent(high)),
                      text("over ", evaluation.runs.size(), " splits"));
  }
  figures += figure(evaluation.classes.size(), "classes");
  figures += figure(evaluation.outcomes.size(), "test answers");
  if (evaluation.calibration_error) {
    figures += figure(fixed(*evaluation.calibration_error, 3), "expected calibration error");
  }
  return text("<p class=soft>", escaped(evaluation.protocol), "</p>\n<div class='headline soft'>",
              figures, "</div>\n");
}

std::string warnings(const Evaluation& evaluation) {
  if (evaluation.warnings.empty()) return "";
  std::string lines;
  for (const std::string& message : evaluation.warnings)
    lines += text("<p>", name(message), "</p>\n");
  return text("<div id=warnings><h2>Warnings</h2>\n", lines, "</div>\n");
}

// Runs of zeros are one cell each, so the page grows with the answers and not with classes squared.
std::string confusion_row(const Evaluation& evaluation, Index truth) {
  constexpr Index longest_span = 1000;  // HTML's limit.
  const std::span<const Index> counts = evaluation.confusion.row(truth);
  const Index total = std::reduce(counts.begin(), counts.end());
  const std::string class_name = escaped(evaluation.classes[truth]);
  std::string row = text("<tr><th title='", class_name, "'>", class_name, "</th>");
  for (Index label = 0; label < std::ssize(counts);) {
    const Index first = label;
    while (label < std::min(std::ssize(counts), first + longest_span) && counts[label] == 0)
      ++label;
    if (label > first) {
      row += text("<td colspan=", label - first, ">");
      continue;
    }
    const double strength = 0.1 + 0.9 * std::pow(1.0 * counts[label] / total, 0.7);
    row += text("<td title='", class_name, " labelled ", escaped(evaluation.classes[label]), ": ",
                counts[label], " of ", total, "' style='--digits:", text(counts[label]).size(),
                ";background:rgb(", label == truth ? "33 102 172/" : "200 64 30/",
                fixed(strength, 2), ")", strength > 0.65 ? ";color:#fff" : "", "'>", counts[label]);
    ++label;
  }
  return row + "\n";
}

std::string confusion_matrix(const Evaluation& evaluation) {
  const Index count = std::ssize(evaluation.classes);
  std::string header;
  std::string rows;
  for (Index c = 0; c < count; ++c) {
    const std::string class_name = escaped(evaluation.classes[c]);
    header += text("<th title='", class_name, "'><div>", class_name, "</div></th>");
    rows += confusion_row(evaluation, c);
  }
  return text(
      "<h2>Confusion matrix</h2>\n<p class=soft>A row for each true class, and a column "
      "for each label given. The shade is the share of the row.</p>\n"
      "<div class=wide><table id=confusion style='--cell:",
      std::clamp<Index>(1080 / std::max<Index>(count, 1), 11, 52), "px'>\n<thead><tr><td>", header,
      "</thead>\n<tbody>", rows, "</table></div>\n");
}

std::string interval_cells(const ClassFigures& figures) {
  if (!figures.recall) return "<td>–<td>";
  const auto at = [](double share) { return fixed(4 + 200 * share, 1); };
  return text("<td>", fixed(100 * *figures.recall_low, 1), " to ", percent(*figures.recall_high),
              "<td><svg><path d='M4 6H204' stroke='#dfe3e8'/><path d='M", at(*figures.recall_low),
              " 6H", at(*figures.recall_high), "' stroke='#9dc0e0' stroke-width='6'/><circle cx='",
              at(*figures.recall), "' cy='6' r='4' fill='#2166ac'/></svg>");
}

std::string class_table(const Evaluation& evaluation) {
  const auto cell = [](const std::optional<double>& share) {
    return "<td>" + (share ? percent(*share) : "–");
  };
  std::string rows;
  for (size_t c = 0; c < evaluation.classes.size(); ++c) {
    const ClassFigures& figures = evaluation.per_class[c];
    rows +=
        text("<tr><th>", name(evaluation.classes[c]), "<td>", figures.count, cell(figures.recall),
             interval_cells(figures), cell(figures.precision), cell(figures.equal_error_accuracy),
             "<td>", figures.roc_area ? fixed(*figures.roc_area, 3) : "–", "\n");
  }
  return text(
      "<h2>Classes</h2>\n<p class=soft>The interval is Wilson's for the recall, and counts "
      "a group of images once, however often it was tested.</p>\n<div class=wide><table "
      "id=classes>\n"
      "<thead><tr><th>Class<th>Answers<th>Recall<th>95% interval<th><th>Precision"
      "<th>At equal error<th>ROC area</thead>\n<tbody>",
      rows, "</table></div>\n");
}

// In a square of 100, with y down. Points that fall on the one before are left out.
std::string polyline(std::span<const RocPoint> curve, double opacity) {
  std::string points;
  std::pair<long, long> last{-1, -1};
  for (const auto& [false_rate, true_rate] : curve) {
    const std::pair point(std::lround(100 * false_rate), std::lround(100 - 100 * true_rate));
    if (std::exchange(last, point) != point) points += text(point.first, ",", point.second, " ");
  }
  return text("<polyline opacity='", fixed(opacity, 2), "' points='", points, "'/>");
}

// Each run has its own classifier, and so its own curve.
std::string roc_figure(const Evaluation& evaluation, int label) {
  const std::optional<double> area = evaluation.per_class[label].roc_area;
  if (!area) return "";
  struct Scores {
    std::vector<float> positives;
    std::vector<float> negatives;
  };
  std::map<int, Scores> runs;
  for (const Outcome& outcome : evaluation.outcomes) {
    auto& [positives, negatives] = runs[outcome.run];
    (outcome.truth == label ? positives : negatives).push_back(outcome.scores[label]);
  }
  std::string lines;
  for (const auto& [run, scores] : runs) {
    lines += polyline(roc_curve(scores.positives, scores.negatives), 1 / std::sqrt(runs.size()));
  }
  return text(
      "<figure><svg viewBox='-2 -2 104 104'><path d='M0 100V0H100V100H0L100 0' "
      "fill='#f8f9fa' stroke='#dfe3e8'/>",
      lines, "</svg><figcaption>", name(evaluation.classes[label]), " <span class=soft>",
      fixed(*area, 3), "</span></figcaption></figure>\n");
}

std::string roc_curves(const Evaluation& evaluation) {
  std::string figures;
  for (int c = 0; c < std::ssize(evaluation.classes); ++c) figures += roc_figure(evaluation, c);
  return text(
      "<h2>ROC curves</h2>\n<p class=soft>Each class against the rest, a line for each "
      "split, with the mean area. False positive rate across and true positive rate up, "
      "both from 0 to 1.</p>\n<div id=curves class=cards>\n",
      figures, "</div>\n");
}

// The surest first, and each item once.
std::vector<const Outcome*> worst_mistakes(const Evaluation& evaluation) {
  constexpr size_t most = 24;
  std::vector<const Outcome*> wrong;
  for (const Outcome& outcome : evaluation.outcomes) {
    if (outcome.label != outcome.truth) wrong.push_back(&outcome);
  }
  std::ranges::stable_sort(wrong, std::greater(),
                           [](const Outcome* o) { return o->probabilities[o->label]; });
  std::set<std::string_view> seen;
  std::vector<const Outcome*> worst;
  for (const Outcome* outcome : wrong) {
    if (worst.size() < most && seen.insert(outcome->name).second) worst.push_back(outcome);
  }
  return worst;
}

std::string mistakes(const Evaluation& evaluation, const Job& job) {
  const std::vector<const Outcome*> worst = worst_mistakes(evaluation);
  std::vector<Image> images(worst.size());
  std::ranges::transform(worst, images.begin(),
                         [](const Outcome* one) { return one->in_memory.value_or(one->image); });
  const std::vector<Thumbnail> pictures = thumbnails(images, 200, job);
  std::string figures;
  for (size_t i = 0; i < worst.size(); ++i) {
    const Outcome& outcome = *worst[i];
    figures += text("<figure>", html::picture(pictures[i], outcome.name), "<figcaption><b>",
                    name(evaluation.classes[outcome.truth]), "</b> labelled <b>",
                    name(evaluation.classes[outcome.label]), "</b> at ",
                    percent(outcome.probabilities[outcome.label]), "<div class=soft>",
                    name(outcome.name), "</div></figcaption></figure>\n");
  }
  return text("<h2>Worst mistakes</h2>\n<p class=soft>",
              worst.empty() ? "There are none."
                            : "The wrong labels that were given with most certainty. Some may be "
                              "images in the wrong folder.",
              "</p>\n<div id=mistakes class=cards>\n", figures, "</div>\n");
}

}  // namespace

void write_report(const Evaluation& evaluation, const std::filesystem::path& path,
                  const Execution& execution) {
  run_job(execution, [&](const Job& job) {
    const std::string body = headline(evaluation) + warnings(evaluation) +
                             confusion_matrix(evaluation) + mistakes(evaluation, job) +
                             class_table(evaluation) + roc_curves(evaluation);
    write_text(path, html::page("Evaluation", style, body, evaluation.settings));
  });
}

}  // namespace relspace
