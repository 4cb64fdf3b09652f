#include <algorithm>

#include "base/random.hpp"
#include "host/io/model_file.hpp"
#include "host/runtime/sets_builder.hpp"
#include "host/workflow/costs.hpp"
#include "host/workflow/model_parts.hpp"

namespace relspace {
namespace {

// Items are extracted and labelled this many at a time, so memory does not grow with the input.
constexpr Index largest_batch = 256;

Model::Parts parts_from(ModelFile file) {
  Model::Parts parts{ResolvedOptions::recorded(file.settings, file.extraction),
                     std::move(file.classes), std::move(file.examples)};
  const int class_count = static_cast<int>(parts.classes.size());
  require(class_count >= 2 && std::ranges::is_sorted(parts.classes), "its classes are wrong");
  const Index example_count = std::ssize(parts.example_names);
  parts.example_labels = file.arrays.vector<std::int32_t>("example_labels", example_count);
  const auto is_class = [&](int label) { return 0 <= label && label < class_count; };
  require(std::ranges::all_of(parts.example_labels, is_class), "an example has no class");

  const auto input = file.arrays.vector<Index>("input_item_size_and_dimension", 2);
  require((input[0] == 1 || input[0] == 4) && 1 <= input[1] && input[1] <= max_dimension,
          "its descriptors have a wrong type or dimension");
  parts.shape = {input[0] == 1 ? Element::uint8 : Element::float32, input[1], class_count,
                 example_count};
  const auto calibration = file.arrays.vector<double>("calibration_sharpness_and_fitted", 2);
  require(calibration[0] > 0, "its calibration is wrong");
  parts.calibration = {calibration[0], calibration[1] != 0};
  if (file.arrays.has("calibration_trust")) {  // Format 1 has none.
    parts.calibration.trust = file.arrays.vector<double>("calibration_trust", 1)[0];
    require(0 < parts.calibration.trust && parts.calibration.trust <= 1, "its calibration is wrong");
  }
  parts.integer_classes = file.arrays.vector<std::uint8_t>("integer_classes", 1)[0] != 0;
  parts.fingerprints = file.arrays.vector<std::uint64_t>("example_fingerprints", example_count);
  parts.scorer = parts.options.method->load(file.arrays, parts.shape);
  return parts;
}

void append(Predictions& all, const Predictions& batch) {
  const auto extend = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  for (const auto member : {&Predictions::probabilities, &Predictions::scores}) {
    extend((all.*member).values, (batch.*member).values);
    (all.*member).rows += (batch.*member).rows;
    (all.*member).columns = (batch.*member).columns;
  }
  extend(all.labels, batch.labels);
  extend(all.errors, batch.errors);
}

}  // namespace

Model Model::load(const std::filesystem::path& path) {
  ModelFile file = read_model_file(path);
  try {
    return Model(std::make_shared<const Parts>(parts_from(std::move(file))));
  } catch (const Error& error) {
    throw Error(text(path.string(), ": cannot use this model: ", error.what()));
  }
}

void Model::save(const std::filesystem::path& path) const {
  const Parts& model = *parts_;
  ModelFile file{settings(), extraction(), classes(), model.example_names, model.scorer->arrays()};
  file.arrays.put("example_labels", model.example_labels);
  file.arrays.put("input_item_size_and_dimension",
                  std::vector{size_of(model.shape.element), model.shape.dimension});
  file.arrays.put("calibration_sharpness_and_fitted",
                  std::vector{model.calibration.sharpness, calibrated() ? 1.0 : 0.0});
  file.arrays.put("calibration_trust", std::vector{model.calibration.trust});
  file.arrays.put("integer_classes", std::vector<std::uint8_t>{integer_classes()});
  file.arrays.put("example_fingerprints", model.fingerprints);
  write_model_file(file, path);
}

const std::vector<std::string>& Model::classes() const { return parts_->classes; }
bool Model::integer_classes() const { return parts_->integer_classes; }
const Settings& Model::settings() const { return parts_->options.settings; }
const Settings& Model::extraction() const { return parts_->options.extraction.settings(); }
bool Model::calibrated() const { return parts_->calibration.fitted; }

Settings Model::all_settings() const { return parts_->options.all_settings(); }

Predictions Model::predict(const Dataset& input, const Execution& execution) const {
  return run_job(execution, [&](const Job& job) {
    check_dataset(input, job);
    job.expect(prediction_cost(*parts_, input, job.execution().whole_job));
    Predictions all;
    const std::vector<Index> items = first_indices(input.size());
    for (Index first = 0; first < input.size(); first += largest_batch) {
      const auto batch =
          std::span(items).subspan(first, std::min(largest_batch, input.size() - first));
      const Heading heading(job, text("Labelled ", first, "/", input.size()));
      append(all, parts_->predict(parts_->prepare(input.select(batch), job), job));
    }
    return all;
  });
}

Items Model::Parts::prepare(const Dataset& input, const Job& job) const {
  check_compatible(space_of(input), {"the model", options.extraction.settings(), shape.dimension});
  Items prepared = extract_checked(input, options.extraction.without_augmentation(), job);
  FeatureSets& sets = prepared.features;
  if (sets.row_count() == 0) return prepared;
  check_compatible(prepared.space(), {.source = "the model", .dimension = shape.dimension});
  const auto kind = [](Element element) { return element == Element::uint8 ? "uint8" : "floats"; };
  require(std::string_view(kind(sets.element)) == kind(shape.element), input.source,
          " has descriptors that are ", kind(sets.element), ", but the model was trained on ",
          kind(shape.element), "; if they are on one scale, convert them");
  sets = converted(sets, shape.element, job.array_budget());
  return prepared;
}

Predictions Model::Parts::predict(const Items& prepared, const Job& job) const {
  const Index count = prepared.size();
  std::vector<Index> usable = first_indices(count);
  std::erase_if(usable, [&](Index item) { return !prepared.usable(item); });
  Predictions result{Matrix<float>(count, shape.class_count),
                     Matrix<float>(count, shape.class_count), std::vector<int>(count, -1),
                     prepared.errors};
  if (usable.empty()) return result;
  const Matrix<float> scores =
      scorer->scores(selected(prepared.features, usable, job.array_budget()), job);
  for (Index row = 0; row < scores.rows; ++row) {
    const Index item = usable[row];
    if (!std::ranges::all_of(scores.row(row), [](float score) { return std::isfinite(score); })) {
      result.errors[item] = "its descriptors lie too far outside the range of the training data";
      continue;
    }
    std::ranges::copy(scores.row(row), result.scores.row(item).begin());
    std::ranges::copy(calibration.probabilities(scores.row(row)),
                      result.probabilities.row(item).begin());
    result.labels[item] = winner(scores.row(row));
  }
  return result;
}

}  // namespace relspace
