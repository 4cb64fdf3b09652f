// A large matrix that the back end writes a few rows at a time, and then reads in blocks. It stays
// in the back end's memory if it fits; else it goes to the host, and to disk if it is large for
// that.
#pragma once

#include <optional>
#include <utility>

#include "host/runtime/job.hpp"
#include "host/runtime/spill_buffer.hpp"
#include "kernels/device_matrix.hpp"

namespace relspace {

template <class T>
class RowStore {
 public:
  RowStore(Index rows, Index columns, const Job& job)
      : backend_(job.backend()), rows_(rows), columns_(columns) {
    const Index bytes = rows * columns * Index{sizeof(T)};
    if (bytes <= job.resident_bytes()) {
      resident_ = {backend_, rows, columns};
    } else {
      spill_.emplace(job.array_budget(), bytes);
    }
  }

  // Calls `write` to fill the next `count` rows, in the back end's memory.
  void append(Index count, const std::function<void(MatrixView<T>)>& write) {
    const Index first = std::exchange(filled_, filled_ + count);
    if (!spill_) return write(resident_.row_range(first, count));
    const DeviceMatrix<T> rows(backend_, count, columns_);
    write(rows);
    const Matrix<T> copy = rows.download();
    spill_->append(std::as_bytes(std::span(copy.values)));
    if (filled_ == rows_) spilled_ = std::move(*spill_).finish().template as<T>();
  }

  // Some columns of some rows, in the back end's memory.
  struct Block {
    DeviceMatrix<const T> values;
    const Index* rows = nullptr;  // Which of `values` they are; null means all.
  };

  // Once all rows are there. `listed` is `rows` on the back end.
  Block block(std::span<const Index> rows, const Index* listed, Index first_column,
              Index count) const {
    if (!spill_) return {{backend_, resident_.column_range(first_column, count)}, listed};
    Matrix<T> values(std::ssize(rows), count);
    constexpr Index rows_per_task = 128;
    parallel_blocks(values.rows, rows_per_task, [&](Index first, Index height) {
      for (Index i = first; i < first + height; ++i) {
        std::copy_n(&spilled_[rows[i] * columns_ + first_column], count, &values(i, 0));
      }
    });
    return {upload(backend_, std::move(values))};
  }

 private:
  const Backend& backend_;
  Index rows_;
  Index columns_;
  Index filled_ = 0;
  DeviceMatrix<T> resident_;
  std::optional<SpillBuffer> spill_;
  Array<T> spilled_;
};

}  // namespace relspace
