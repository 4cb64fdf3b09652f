#include "kernels/operations/summaries.hpp"

#include "kernels/problems/problems.hpp"

namespace relspace {
namespace {

// Some positions lie outside the frame.
template <class T>
void summarise(Trial& trial) {
  const std::vector<Index> offsets = trial.offsets(3, 20);
  const auto descriptors = trial.matrix<T>(offsets.back(), trial.length(40));
  const auto positions = trial.matrix<float>(descriptors.rows, 2);
  const auto colours = trial.matrix<std::uint8_t>(descriptors.rows, 12, 0, 256);
  const auto frames = upload(trial.backend, std::vector<Frame>(3, {10, 5, 80, 100}));
  const Index width = 2 * descriptors.columns;
  const DeviceMatrix<double> sums(trial.backend, 3 * CellSums::cells,
                                  width + CellSums::extra_columns);
  const DeviceMatrix<double> summaries(trial.backend, 3, width + Summarise::extra_columns);
  for (const bool bare : {false, true}) {
    trial.backend.run(SumCells<T>{descriptors, sums, upload(trial.backend, offsets).data,
                                  frames.data, bare ? nullptr : positions.data,
                                  bare ? nullptr : colours.data});
    trial.backend.run(Summarise{sums, summaries});
    trial.keep(sums);
    trial.keep(summaries);
  }
}

void raise_to_nearest(Trial& trial) {
  const auto distances = trial.matrix<float>(trial.length(9), 3 + trial.length(5));
  const auto left_out = trial.matrix<Index>(1, distances.rows, 0, distances.columns);
  for (const Index count : {1, 2, 3}) {
    const auto to = trial.matrix<float>(1, distances.rows, 0, 30);
    trial.backend.run(
        RaiseToNearest{distances, to.data, count, 2, count == 2 ? nullptr : left_out.data});
    trial.keep(to);
  }
}

}  // namespace

std::vector<Problem> summary_problems() {
  return {{"SumCells of bytes, Summarise", summarise<std::uint8_t>, 1e-8},
          {"SumCells of floats", summarise<float>, 1e-8},
          {"RaiseToNearest", raise_to_nearest}};
}

}  // namespace relspace
