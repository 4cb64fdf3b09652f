#include "host/methods/kept_nearest.hpp"

#include "host/runtime/work_dir.hpp"

namespace relspace {
namespace {

void copy(MatrixView<const float> from, MatrixView<float> to) {
  for (Index c = 0; c < from.columns; ++c) {
    for (Index r = 0; r < from.rows; ++r) to(r, c) = from(r, c);
  }
}

}  // namespace

void kept_nearest(const NearestTask& task, const Job& job) {
  const WorkDir kept(job, "spaces");
  if (!kept) return job.backend().nearest->nearest(task);
  const auto sets_of = [](const SetRange& r) { return r.packed->source.slice(r.first, r.count); };
  const auto bytes = [](Matrix<float>& m) { return std::as_writable_bytes(std::span(m.values)); };
  Matrix<float> forward(task.forward.values.columns, task.forward.values.rows);
  Matrix<float> backward(task.backward.values.columns, task.backward.values.rows);
  NearestTask dense = task;
  if (task.forward.wanted()) dense.forward.values = forward.view().transposed();
  if (task.backward.wanted()) dense.backward.values = backward.view().transposed();
  const Digest key =
      Digest::of(sets_of(task.a), sets_of(task.b), static_cast<Index>(task.measure), task.paired,
                 task.forward.wanted(), task.backward.wanted(), job.backend().name);
  kept.fill(key, {bytes(forward), bytes(backward)}, [&] { job.backend().nearest->nearest(dense); });
  copy(dense.forward.values, task.forward.values);
  copy(dense.backward.values, task.backward.values);
}

}  // namespace relspace
