// Arrays that stay on disk, and are read as they are used.
#pragma once

#include <relspace/arrays.hpp>

#include <filesystem>
#include <limits>

namespace relspace {

// Where an array may be kept.
struct MemoryBudget {
  Index bytes = std::numeric_limits<Index>::max();  // A larger array stays on disk.
  std::filesystem::path folder;                     // As for File::scratch.
};

// The first `size` bytes of an open file. On failure it is empty, and errno tells why.
Array<std::byte> map_file(int descriptor, Index size, const MemoryBudget& budget);

// The budget that the array at this address was too large for; no limit if it is in memory. What is
// made from such an array is given the same budget.
MemoryBudget budget_of(const void* address);

// Hands back the memory that mapped files hold, once that has outgrown their budget. The arrays
// stay valid. It is cheap, and long loops call it, so that a pass over a file does not keep all of
// it.
void trim_mappings();

}  // namespace relspace
