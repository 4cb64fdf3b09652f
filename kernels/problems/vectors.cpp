// Making long vectors from mixtures, storing them and scoring them.
#include "kernels/operations/vectors.hpp"

#include "kernels/operations/mixtures.hpp"
#include "kernels/problems/problems.hpp"

namespace relspace {
namespace {

void mixture_steps(Trial& trial) {
  const Index count = trial.length(3);
  const Index width = trial.length(40);
  const auto weights = trial.matrix<float>(1, count, 0.1, 1);
  const auto means = trial.matrix<float>(count, width, -1, 1);
  const auto variances = trial.matrix<float>(count, width, 0.5, 2);
  const MixtureView mixture{weights.data, means, variances};

  const DeviceMatrix<float> terms(trial.backend, 2 * width + 1, count);
  trial.backend.run(WriteMixtureTerms{mixture, terms});
  trial.keep(terms);

  const DeviceMatrix<float> encoded(trial.backend, 2 * count, 2 * width);
  trial.backend.run(
      EncodeComponents{trial.matrix<float>(2 * count, 2 * width + 1, -9, 9), mixture, encoded});
  trial.keep(encoded);

  const auto floors = trial.matrix<float>(1, width, 0, 1);
  trial.backend.run(
      UpdateMixture{trial.matrix<double>(count, 2 * width + 1, 0, 9), 20, floors.data, mixture});
  for (const auto& part : {weights, means, variances}) trial.keep(part);
}

void store_and_standardise(Trial& trial) {
  const Index height = 1 + trial.length(4);
  const Index width = trial.length(70);
  std::vector<std::int32_t> row_groups(height, unknown_group);
  for (Index i = 1; i < height; ++i) row_groups[i] = i % 2;
  const auto groups = upload(trial.backend, row_groups);
  const auto owners = trial.matrix<std::int32_t>(1, width, -1.9, 2);
  const DeviceMatrix<std::uint16_t> stored(trial.backend, height, width);
  const auto sums = trial.matrix<double>(3, width);
  const auto least = trial.matrix<float>(1, width, -1, 1);
  trial.backend.run(StoreVectors{trial.matrix<float>(height, width, -2, 9), stored, groups.data,
                                 owners.data, sums, least.data});
  trial.keep(stored);
  trial.keep(sums);
  trial.keep(least);

  const auto rows = trial.matrix<Index>(1, height, 0, height);
  const auto columns = trial.matrix<float>(3, width, 0, 3);
  const DeviceMatrix<float> z(trial.backend, height, width);
  for (const Index* listed : {rows.data, static_cast<Index*>(nullptr)}) {
    trial.backend.run(StandardiseStored{stored, listed, groups.data, owners.data, &columns(0, 0),
                                        &columns(1, 0), &columns(2, 0), z});
    trial.keep(z);
  }
}

void run_products(Trial& trial) {
  const auto length = static_cast<std::int32_t>(trial.length(40));
  const auto a = trial.matrix<float>(3, length + 3);
  const auto b = trial.matrix<float>(trial.length(3), length + 3);
  const auto sums = trial.matrix<float>(3, b.rows);
  const auto runs = upload(trial.backend, std::vector<AddRunProducts::Run>{
                                              {2, 0, 1}, {0, 1, length}, {2, length + 1, 2}});
  trial.backend.run(AddRunProducts{a, b, runs.data, 3, 0.5F, sums});
  trial.keep(sums);
}

void slopes(Trial& trial) {
  const Index classes = trial.length(2);
  const Index width = trial.scale > 2 ? MultiplySteps::chunk + trial.length(9) : trial.length(200);
  const DeviceMatrix<std::int16_t> steps(trial.backend, classes, width);
  const DeviceMatrix<float> units(trial.backend, 1, classes);
  trial.backend.run(QuantiseSlopes{trial.matrix<float>(classes, width, -1, 9), steps, units.data});
  trial.keep(steps);
  trial.keep(units);
  const DeviceMatrix<float> partial(trial.backend, 2 * MultiplySteps::chunks_in(width), classes);
  trial.backend.run(MultiplySteps{trial.matrix<float>(2, width), steps, partial});
  trial.keep(partial);
}

}  // namespace

std::vector<Problem> vector_problems() {
  constexpr double root_near_zero = 1e-3;  // A square root magnifies the rounding of a difference.
  return {{"mixture steps", mixture_steps, root_near_zero},
          {"storing and standardising", store_and_standardise, 1e-6},
          {"products over runs", run_products},
          {"slopes", slopes}};
}

}  // namespace relspace
