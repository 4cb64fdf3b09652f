// The examples' vectors as bfloat16. They stay in the back end's memory if they fit; else they go
// to the host, and to disk if they are large for that too.
#pragma once

#include <optional>

#include "host/runtime/job.hpp"
#include "host/runtime/spill_buffer.hpp"
#include "kernels/device_matrix.hpp"

namespace relspace::joint {

class VectorStore {
 public:
  VectorStore(Index rows, Index columns, const Job& job);

  // Calls `write` to fill the next `count` rows, in the back end's memory.
  void append(Index count, const std::function<void(MatrixView<std::uint16_t>)>& write);

  // Some columns of some rows, in the back end's memory.
  struct Block {
    DeviceMatrix<const std::uint16_t> values;
    const Index* rows = nullptr;  // Which of `values` they are; null means all.
  };

  // Once all rows are there. `listed` is `rows` on the back end.
  Block block(std::span<const Index> rows, const Index* listed, Index first_column,
              Index count) const;

 private:
  const Job& job_;
  Index rows_;
  Index columns_;
  Index filled_ = 0;
  DeviceMatrix<std::uint16_t> resident_;
  std::optional<SpillBuffer> spill_;
  Array<std::uint16_t> spilled_;
};

}  // namespace relspace::joint
