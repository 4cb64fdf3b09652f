// The nearest-feature kernel, for methods that resume from the job's work folder.
#pragma once

#include "host/runtime/job.hpp"

namespace relspace {

// Runs a task that wants `values` alone, in host memory; or takes them from an earlier run of it.
void kept_nearest(const NearestTask& task, const Job& job);

}  // namespace relspace
