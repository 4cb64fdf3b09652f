#include "host/runtime/spill_buffer.hpp"

#include <algorithm>
#include <utility>

#include "base/parallel.hpp"

namespace relspace {

SpillBuffer::SpillBuffer(MemoryBudget budget, Index expected) : budget_(std::move(budget)) {
  if (expected > budget_.bytes) {
    file_ = File::scratch(budget_.folder);
  } else {
    reserve(expected);
  }
}

void SpillBuffer::reserve(Index bytes) {
  if (bytes == 0) return;
  auto* grown = static_cast<std::byte*>(std::realloc(held_.get(), bytes));
  if (grown == nullptr) throw std::bad_alloc();
  std::ignore = held_.release();
  held_.reset(grown);
  capacity_ = bytes;
}

void SpillBuffer::append(Bytes bytes) {
  Heartbeat::beat_if_due();
  if (budget_.trimmer) budget_.trimmer->look();  // The bytes may come from a mapped file.
  const Index size = size_ + std::ssize(bytes);
  if (!file_ && size > budget_.bytes) {
    file_ = File::scratch(budget_.folder);
    file_.write(held());
    held_.reset();
  }
  if (file_) return file_.write(bytes);
  if (size > capacity_) reserve(std::max(size, std::min(2 * capacity_, budget_.bytes)));
  std::ranges::copy(bytes, held_.get() + size_);
  size_ = size;
}

Array<std::byte> SpillBuffer::finish() && {
  if (file_) return file_.map(0, file_.size(), budget_);
  const Bytes bytes = held();
  return Array<std::byte>(bytes, std::move(held_));
}

}  // namespace relspace
