#include <relspace/output.hpp>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/json.hpp"
#include "host/cli/tables.hpp"

namespace relspace::cli {
namespace {

struct Guess {
  std::string label;
  float probability = 0;
};

struct Answer {
  std::string name;
  std::string error;
  std::vector<Guess> guesses;  // The likeliest first; none with an error.
  bool rejected = false;
};

std::vector<Guess> likeliest(const Model& model, const Predictions& all, Index item, size_t count) {
  std::vector<Index> order(model.classes().size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index c) { return all.scores(item, c); });
  std::vector<Guess> guesses;
  guesses.reserve(count);
  for (const Index c : std::span(order).first(count)) {
    guesses.push_back({model.classes()[c], all.probabilities(item, c)});
  }
  return guesses;
}

std::string as_csv(const std::vector<Answer>& answers, size_t guess_count) {
  Row header{"name", "label", "score", "error"};
  for (size_t rank = 2; rank <= guess_count; ++rank) {
    header.insert(header.end(), {text("label_", rank), text("score_", rank)});
  }
  std::string table = csv_line(header);
  for (const Answer& answer : answers) {
    Row row{inert(answer.name)};
    for (const Guess& guess : answer.guesses) {
      row.insert(row.end(), {inert(guess.label), fixed(guess.probability, 6)});
    }
    row.resize(header.size() - 1);
    row.insert(row.begin() + 3, inert(answer.error));
    if (answer.rejected) row[1].clear();
    table += csv_line(row);
  }
  return table;
}

Json json_of(const Answer& answer, bool with_runners_up) {
  Json row{{"name", answer.name}, {"label", nullptr}, {"score", nullptr}, {"error", nullptr}};
  if (answer.guesses.empty()) {
    row["error"] = answer.error;
    return row;
  }
  if (!answer.rejected) row["label"] = answer.guesses[0].label;
  row["score"] = answer.guesses[0].probability;
  for (size_t rank = 0; with_runners_up && rank < answer.guesses.size(); ++rank) {
    const Guess& guess = answer.guesses[rank];
    row["top"].push_back({{"label", guess.label}, {"score", guess.probability}});
  }
  return row;
}

std::string table_of(const std::vector<Answer>& answers, size_t guess_count, const Shard& shard,
                     const Arguments& arguments) {
  if (!arguments.json) return as_csv(answers, guess_count) + shard.mark(Shard::Format::csv);
  Json rows = Json::array();
  for (const Answer& answer : answers) rows.push_back(json_of(answer, arguments.top > 0));
  return text(shard ? Shard::json_start : "", json_text(rows), shard.mark(Shard::Format::json));
}

// What `shard` has of the inputs' items, counted through them all.
std::vector<Dataset> share_of(std::vector<Dataset> inputs, Shard& shard) {
  if (!shard) return inputs;
  Index total = 0;
  for (const Dataset& input : inputs) {
    shard.depends_on(input);
    total += input.size();
  }
  std::vector<Dataset> share;
  Index before = 0;
  for (const Dataset& input : inputs) {
    Dataset part = items_between(input, shard.first(total) - before, shard.end(total) - before);
    if (part.size() > 0) share.push_back(std::move(part));
    before += input.size();
  }
  return share;
}

}  // namespace

int run_predict(const Arguments& arguments) {
  Shard shard = shard_of(arguments);
  const Model model = load_model(arguments.model, {}, shard);
  const size_t guess_count = std::clamp<size_t>(arguments.top, 1, model.classes().size());
  if (!model.calibrated()) {
    tell("warning: the model had too few examples to hold any out, so scores are uncalibrated");
  }
  std::vector<Answer> answers;
  int status = 0;
  std::vector<Dataset> inputs = without_copies(load_inputs(arguments, /*keep_going=*/true));
  const Execution execution = execution_for(inputs, arguments);
  for (const Dataset& part : share_of(std::move(inputs), shard)) {
    const Predictions predictions = model.predict(part, execution);
    for (Index item = 0; item < part.size(); ++item) {
      Answer& answer = answers.emplace_back(Answer{part.names[item], predictions.errors[item]});
      if (answer.error.empty()) {
        answer.guesses = likeliest(model, predictions, item, guess_count);
        answer.rejected = answer.guesses[0].probability < arguments.reject_below;
      } else {
        tell(answer.name + ": " + answer.error);
        status = 1;
      }
    }
  }
  const std::string table = table_of(answers, guess_count, shard, arguments);
  if (arguments.output.empty()) {
    print(table);
  } else {
    write_text(arguments.output, table);
  }
  return status;
}

}  // namespace relspace::cli
