// Extraction holds the memory limit by working on fewer images at once.
#pragma once

#include "host/runtime/job.hpp"

namespace relspace {

// What is left of this share of the limit beside the program itself.
Index spare_bytes(const Job& job, double share);

// The end of a refusal: under which limit these bytes would be spare, and what the limit is.
std::string shortage(const Job& job, Index bytes, double share);

// Runs `work` on as many threads as can take `bytes_each` beside what is `held`; on one at least.
void with_threads_that_fit(const Job& job, Index bytes_each, Index held,
                           const std::function<void()>& work);

// Refuses, with the amount needed, an image of so many pixels whose `bytes` do not fit at all.
void check_image_fits(const Job& job, Index pixels, Index bytes);

}  // namespace relspace
