#include <algorithm>

#include "base/random.hpp"
#include "host/io/feature_file.hpp"
#include "tests/fuzz/input_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, size_t size) try {
  using namespace relspace;
  const MemoryBudget budget = size % 4 == 0 ? MemoryBudget{0} : MemoryBudget{};
  const Dataset data = read_feature_file(input_file(bytes, size), budget);
  if (data.size() != data.features.size()) std::abort();
  std::vector<Index> backwards = first_indices(data.size());
  std::ranges::reverse(backwards);
  data.features.select(backwards).converted(Element::float64);  // Reads every array to its end.
  return 0;
} catch (const relspace::Error&) {
  return 0;
}
