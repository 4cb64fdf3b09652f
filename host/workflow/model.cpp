#include <algorithm>

#include "host/io/model_file.hpp"
#include "host/workflow/model_parts.hpp"

namespace relspace {
namespace {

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
    require(0 < parts.calibration.trust && parts.calibration.trust <= 1,
            "its calibration is wrong");
  }
  parts.integer_classes = file.arrays.vector<std::uint8_t>("integer_classes", 1)[0] != 0;
  parts.fingerprints = file.arrays.vector<std::uint64_t>("example_fingerprints", example_count);
  // Format 1 lacks this array.
  parts.saw_blank =
      file.arrays.has("saw_blank") && file.arrays.vector<std::uint8_t>("saw_blank", 1)[0] != 0;
  parts.novelty = Novelty::load(file.arrays, parts.shape.dimension);
  parts.subjects = KnownSubjects(file.arrays, example_count);
  parts.scorer = parts.options.method->load(file.arrays, parts.shape);
  return parts;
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
  file.arrays.put("saw_blank", std::vector<std::uint8_t>{model.saw_blank});
  if (model.novelty) model.novelty->save(file.arrays);
  model.subjects.save(file.arrays);
  write_model_file(file, path);
}

const std::vector<std::string>& Model::classes() const { return parts_->classes; }
bool Model::integer_classes() const { return parts_->integer_classes; }
const Settings& Model::settings() const { return parts_->options.settings; }
const Settings& Model::extraction() const { return parts_->options.extraction.settings(); }
bool Model::is_detector() const { return parts_->options.detects(); }
bool Model::calibrated() const { return parts_->calibration.fitted; }
bool Model::has_novelty() const { return parts_->novelty.has_value(); }

Settings Model::all_settings() const { return parts_->options.all_settings(); }

}  // namespace relspace
