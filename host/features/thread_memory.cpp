#include "host/features/thread_memory.hpp"

#include <malloc.h>

#include "base/text.hpp"

namespace relspace {
namespace {

constexpr Index program_bytes = Index{48} << 20;  // With the image libraries.
// Whatever the limit: less than this would be lost beside the program itself.
constexpr Index least_spare_bytes = Index{32} << 20;
// Of eight parts of the limit, one is for the sets so far: see Job::array_budget().
constexpr double spare_share = 7.0 / 8;

Index spare_bytes(const Job& job) {
  return std::max(static_cast<Index>(job.memory() * spare_share) - program_bytes,
                  least_spare_bytes);
}

}  // namespace

void with_threads_that_fit(const Job& job, Index bytes_each, Index held,
                           const std::function<void()>& work) {
  const Index threads = std::max<Index>((spare_bytes(job) - held) / (bytes_each + 1), 1);
  if (threads >= thread_count()) return work();
  with_threads(static_cast<int>(threads), work);
  malloc_trim(0);  // What one thread has freed would stay with it, while the next takes more.
}

void check_image_fits(const Job& job, Index pixels, Index bytes) {
  const Index needed = static_cast<Index>((bytes + program_bytes) / spare_share);
  require(bytes <= spare_bytes(job), "the features of one image of ", pixels, " pixels need ",
          (needed >> 20) + 1, " MiB of memory, but the limit is ", job.memory() >> 20,
          " MiB; raise --memory, or lower --pixels");
}

}  // namespace relspace
