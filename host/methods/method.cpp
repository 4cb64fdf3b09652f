#include "host/methods/method.hpp"

#include "kernels/for_each_batch.hpp"

namespace relspace {

Matrix<float> BatchScorer::operator()(const FeatureSets& sets, std::span<const Index> listed,
                                      const Job& job) const {
  const Timed timed(job, "scores", On::backend);
  const std::vector<Index> starts = batch_starts(
      std::ssize(listed), job.batch_bytes(),
      [&](Index i) { return sets.row_count(listed[i]) * sets.row_bytes() + bytes_per_set; });
  Stage stage(job, "Scoring", std::ssize(listed));
  Matrix<float> all;
  for (size_t b = 0; b + 1 < starts.size(); ++b) {
    const auto some = listed.subspan(starts[b], starts[b + 1] - starts[b]);
    const Matrix<float> batch = scores(upload(job.backend(), sets, some), stage).download();
    if (b == 0) all = {std::ssize(listed), batch.columns};
    std::ranges::copy(batch.values, &all(starts[b], 0));
  }
  return all;
}

}  // namespace relspace
