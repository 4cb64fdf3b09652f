// A model that loads must also be safe to use.
#include "host/workflow/model_parts.hpp"
#include "tests/fuzz/input_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, size_t size) try {
  using namespace relspace;
  const Model model = Model::load(input_file(bytes, size));
  constexpr Index rows = 5;
  const Index dimension = model.parts().shape.dimension;
  std::vector<std::uint8_t> values(rows * dimension);
  for (size_t i = 0; i < values.size(); ++i) values[i] = i * i * 37;
  auto set = FeatureSets::of<std::uint8_t>(values, dimension, std::vector<Index>{0, rows});
  set.positions = std::vector<float>{1, 2, 30, 4, 5, 60, 70, 80, 9, 10};
  set.channels = std::vector<std::int32_t>{0, 0, 1, 1, 0};
  set.colours = std::vector<std::uint8_t>(rows * FeatureSets::colour_dimension, 100);
  const Execution execution{.device = "cpu", .threads = 1};
  model.predict(Dataset::of(set), execution);
  run_job(execution, [&](const Job& job) {
    model.parts().scorer->evidence(set.converted(model.parts().shape.element), 0, job);
  });
  return 0;
} catch (const relspace::Error&) {
  return 0;
}
