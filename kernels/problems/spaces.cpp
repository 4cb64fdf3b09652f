#include "kernels/operations/spaces.hpp"

#include "kernels/problems/problems.hpp"

namespace relspace {
namespace {

constexpr Index spaces = 2;
constexpr Index channels = 3;

// Spaces whose channels may be empty, in a table where some coordinates are absent.
struct Table {
  Index n;      // Targets.
  Index width;  // No space has more anchors.
  DeviceMatrix<const float> values;
  DeviceMatrix<const Segment> segments;
  DeviceMatrix<Index> targets;

  Table(Trial& trial, double absent_share)
      : n(1 + trial.length(4)), width(channels * trial.length(20)) {
    Matrix<float> table(n, 2 * width);
    for (float& value : table.values) {
      value = trial.random.uniform() < absent_share ? INFINITY : trial.random.uniform();
    }
    Matrix<Segment> parts(spaces, channels);
    for (Segment& part : parts.values) {
      part = {trial.random.below(width), trial.random.below(width / channels + 1)};
    }
    values = upload(trial.backend, std::move(table));
    segments = upload(trial.backend, std::move(parts));
    std::vector<Index> order = first_indices(n);
    trial.random.shuffle(order);
    targets = copy_to(trial.backend, MatrixView<Index>{order.data(), 1, n});
  }

  Coordinates coordinates() const {
    return {values.data, values.row_stride, targets.data, segments};
  }
};

void standardise(Trial& trial, bool balance) {
  const Backend& backend = trial.backend;
  const Table table(trial, 0.1);
  const DeviceMatrix<float> rows(backend, spaces * table.n, table.width);
  const auto floats = [&] { return DeviceMatrix<float>(backend, spaces, table.width); };
  const auto largest = floats(), means = floats(), factors = floats(), remoteness = floats();
  const DeviceMatrix<double> variances(backend, spaces, table.width);
  const DeviceMatrix<float> responses(backend, spaces, table.n);
  backend.run(ReadSpaces{table.coordinates(), rows});
  backend.run(MeasureColumns{rows, largest, means, variances,
                             DeviceMatrix<double>(backend, spaces, table.width)});
  backend.run(WeighColumns{table.segments, means, variances, factors, remoteness, balance});
  backend.run(CentreRows{rows, largest, means, factors, remoteness, responses});
  trial.keep(variances);
  for (const auto& result : {largest, means, factors, remoteness, rows, responses})
    trial.keep(result);
}

void sum_votes(Trial& trial, Vote vote, bool centred) {
  const Table table(trial, centred ? 0.1 : 0);
  const std::vector<Index> offsets = trial.offsets(3, 3, 0);
  std::vector<Voter> voters(offsets.back() + 1);
  for (Voter& voter : voters) {
    voter = {trial.random.below(spaces), trial.random.below(table.width),
             trial.random.below(table.width), static_cast<float>(trial.random.normal()),
             static_cast<float>(trial.random.uniform())};
  }
  const auto values = trial.matrix<float>(3, 2 * table.width, -1, 1);
  const DeviceMatrix<float> sums(trial.backend, table.n, 3);
  trial.backend.run(SumVotes{table.coordinates(), upload(trial.backend, voters).data,
                             upload(trial.backend, offsets).data, values.data,
                             centred ? &values(1, 0) : nullptr, &values(2, 0), vote, sums});
  trial.keep(sums);
}

}  // namespace

std::vector<Problem> space_problems() {
  constexpr double tolerance = 1e-4;  // Sums of terms of both signs lose some digits.
  return {{"balanced spaces", [](Trial& trial) { standardise(trial, true); }, tolerance},
          {"unbalanced spaces", [](Trial& trial) { standardise(trial, false); }, tolerance},
          {"linear votes", [](Trial& trial) { sum_votes(trial, Vote::linear, true); }, tolerance},
          {"sign votes", [](Trial& trial) { sum_votes(trial, Vote::sign, true); }, tolerance},
          {"tanh votes", [](Trial& trial) { sum_votes(trial, Vote::tanh, false); }, tolerance}};
}

}  // namespace relspace
