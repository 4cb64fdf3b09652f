#include "base/text.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/detectors.hpp"
#include "host/cli/json.hpp"
#include "host/cli/tables.hpp"

namespace relspace::cli {
namespace {

Json json_of(const Training& training) {
  const TrainingSummary& summary = training.summary;
  Json suspects = Json::array();
  for (const Suspect& suspect : summary.suspects) {
    suspects.push_back({{"name", suspect.name},
                        {"label", suspect.label},
                        {"looks_like", suspect.looks_like},
                        {"probability", suspect.probability}});
  }
  Json all{{"classes", training.model.classes()},
           {"images", summary.items},
           {"groups", summary.groups},
           {"held_out_accuracy", or_null(summary.held_out_accuracy)},
           {"held_out_low", or_null(summary.held_out_low)},
           {"held_out_high", or_null(summary.held_out_high)},
           {"calibrated", training.model.calibrated()},
           {"suspects", suspects},
           {"duplicates", summary.duplicates},
           {"similar", summary.similar},
           {"median_scale", or_null(summary.median_scale)},
           {"notes", summary.notes},
           {"settings", cli::json_of(training.model.all_settings())}};
  if (!summary.detector) return all;
  all["least_false_alarms"] = or_null(summary.detector->least_false_alarms);
  all["held_out_scores"] = Json::array();
  for (size_t i = 0; const std::string& name : summary.detector->names) {
    all["held_out_scores"].push_back({{"name", name}, {"score", summary.detector->scores[i++]}});
  }
  return all;
}

std::string scale_in_words(double scale, const std::string& pixels) {
  if (scale < 0.995) {
    return text("Images were shrunk to ", pixels, " pixels: the median one to ",
                fixed(100 * scale, 0), "% of its width.",
                scale < 0.5 ? " If small details matter, raise --pixels.\n" : "\n");
  }
  return text("The median image was not shrunk: it is used at ", fixed(100 * scale, 0),
              "% of its width.\n");
}

std::string section(const std::string& heading, const std::vector<std::string>& lines) {
  constexpr size_t most_shown = 20;
  if (lines.empty()) return "";
  std::string words = heading + ":\n";
  for (size_t i = 0; i < std::min(most_shown, lines.size()); ++i) {
    words += text("  ", printable(lines[i]), "\n");
  }
  if (lines.size() <= most_shown) return words;
  return text(words, "  and ", lines.size() - most_shown, " more; --json lists all\n");
}

std::string findings(const TrainingSummary& summary) {
  std::vector<std::string> suspects;
  suspects.reserve(summary.suspects.size());
  for (const Suspect& suspect : summary.suspects) {
    suspects.push_back(text(suspect.name, " is labelled ", suspect.label, " but looks like ",
                            suspect.looks_like, " (", fixed(suspect.probability, 2), ")"));
  }
  const auto lines = [](const std::vector<std::vector<std::string>>& groups, const char* sign) {
    std::vector<std::string> all(groups.size());
    std::ranges::transform(groups, all.begin(),
                           [&](const auto& names) { return joined(names, sign); });
    return all;
  };
  return section("Perhaps mislabelled", suspects) +
         section("Duplicates", lines(summary.duplicates, " = ")) +
         section("Similar, and so held out together", lines(summary.similar, " ~ "));
}

std::string in_words(const Training& training) {
  const auto& [model, summary] = training;
  std::string words =
      text("Trained ", model.settings().at("method"), " on ", summary.items,
           summary.detector ? text(" good example", summary.items == 1 ? "" : "s")
                            : text(" examples of ", model.classes().size(), " classes"),
           ", in ", summary.groups, summary.groups == 1 ? " group.\n" : " groups.\n");
  if (summary.median_scale) {
    words += scale_in_words(*summary.median_scale, model.extraction().at("pixels"));
  }
  for (const std::string& note : summary.notes) words += printable(note) + "\n";
  if (summary.detector) return words + threshold_in_words(training) + findings(summary);
  words += summary.held_out_accuracy
               ? text("Held-out accuracy: ", percent(*summary.held_out_accuracy),
                      "% (mean per-class recall; ",
                      interval(*summary.held_out_low, *summary.held_out_high), ").\n")
               : "Too few examples to hold any out: no estimate of accuracy, and scores are "
                 "uncalibrated.\n";
  return words + findings(summary);
}

}  // namespace

int run_train(const Arguments& arguments) {
  const auto load = asks_for_detector(arguments) ? load_input : load_data;
  const Training training = train(with_network(load(arguments.inputs[0], arguments), arguments),
                                  arguments.settings, arguments.execution);
  training.model.save(arguments.output);
  arguments.json ? print_json(json_of(training)) : print(in_words(training));
  return 0;
}

}  // namespace relspace::cli
