#include "host/methods/boosted/kept_nearest.hpp"

#include "host/runtime/work_dir.hpp"
#include "kernels/device_matrix.hpp"
#include "kernels/operations/arrays.hpp"

namespace relspace {

void kept_nearest(const NearestTask& task, const Job& job) {
  const Backend& backend = job.backend();
  const WorkDir kept(job, "spaces", On::backend);
  if (!kept) return backend.nearest->nearest(task);
  const auto sets_of = [](const SetRange& r) { return r.packed->source.slice(r.first, r.count); };
  const auto bytes = [](Matrix<float>& m) { return std::as_writable_bytes(std::span(m.values)); };
  Matrix<float> forward(task.forward.values.columns, task.forward.values.rows);
  Matrix<float> backward(task.backward.values.columns, task.backward.values.rows);
  NearestTask dense = task;
  if (task.forward.wanted()) dense.forward.values = forward.view().transposed();
  if (task.backward.wanted()) dense.backward.values = backward.view().transposed();
  const Digest key = Digest::of(sets_of(task.a), sets_of(task.b), static_cast<Index>(task.measure),
                                task.paired, task.forward.wanted(), task.backward.wanted());
  kept.fill(key, {bytes(forward), bytes(backward)}, [&] { backend.nearest->nearest(dense); });
  const auto deliver = [&](const Matrix<float>& values, const NearestOutput& output) {
    if (!values.empty())
      backend.run(Gather<float>{upload(backend, values), output.values.transposed()});
  };
  deliver(forward, task.forward);
  deliver(backward, task.backward);
}

}  // namespace relspace
