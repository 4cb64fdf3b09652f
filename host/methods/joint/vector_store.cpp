#include "host/methods/joint/vector_store.hpp"

namespace relspace::joint {

VectorStore::VectorStore(Index rows, Index columns, const Job& job)
    : job_(job), rows_(rows), columns_(columns) {
  const Index bytes = rows * columns * Index{sizeof(std::uint16_t)};
  if (bytes <= job.resident_bytes()) {
    resident_ = {job.backend(), rows, columns};
  } else {
    spill_.emplace(job.array_budget(), bytes);
  }
}

void VectorStore::append(Index count, const std::function<void(MatrixView<std::uint16_t>)>& write) {
  const Index first = std::exchange(filled_, filled_ + count);
  if (!spill_) return write(resident_.row_range(first, count));
  const DeviceMatrix<std::uint16_t> rows(job_.backend(), count, columns_);
  write(rows);
  const Matrix<std::uint16_t> copy = rows.download();
  spill_->append(std::as_bytes(std::span(copy.values)));
  if (filled_ == rows_) spilled_ = std::move(*spill_).finish().as<std::uint16_t>();
}

VectorStore::Block VectorStore::block(std::span<const Index> rows, const Index* listed,
                                      Index first_column, Index count) const {
  const Backend& backend = job_.backend();
  if (!spill_) return {{backend, resident_.column_range(first_column, count)}, listed};

  Matrix<std::uint16_t> values(std::ssize(rows), count);
  constexpr Index rows_per_task = 128;
  parallel_blocks(values.rows, rows_per_task, [&](Index first, Index height) {
    for (Index i = first; i < first + height; ++i) {
      std::copy_n(&spilled_[rows[i] * columns_ + first_column], count, &values(i, 0));
    }
  });
  return {upload(backend, std::move(values))};
}

}  // namespace relspace::joint
