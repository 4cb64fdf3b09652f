#include "host/methods/method.hpp"

#include "kernels/for_each_batch.hpp"

namespace relspace {

void each_batch_of_sets(const FeatureSets& sets, std::span<const Index> listed, Index bytes_per_set,
                        const Job& job,
                        const std::function<void(Index, std::span<const Index>)>& use) {
  in_batches(
      std::ssize(listed), job.batch_bytes(),
      [&](Index i) { return sets.row_count(listed[i]) * sets.row_bytes() + bytes_per_set; },
      [&](Index first, Index count) { use(first, listed.subspan(first, count)); });
}

Matrix<float> BatchScorer::operator()(const FeatureSets& sets, std::span<const Index> listed,
                                      const Job& job) const {
  const Timed timed(job, "scores", On::backend);
  Stage stage(job, "Scoring", std::ssize(listed));
  Matrix<float> all;
  each_batch_of_sets(sets, listed, bytes_per_set, job, [&](Index first, auto some) {
    const Matrix<float> batch = scores(upload(job.backend(), sets, some), stage).download();
    if (first == 0) all = {std::ssize(listed), batch.columns};
    std::ranges::copy(batch.values, &all(first, 0));
  });
  return all;
}

}  // namespace relspace
