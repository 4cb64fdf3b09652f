// The nearest-feature kernel, resuming from the job's work folder.
#pragma once

#include "host/runtime/job.hpp"

namespace relspace {

// Runs a task that wants `values` alone, in the back end's memory; or takes them from an earlier
// run of it.
void kept_nearest(const NearestTask& task, const Job& job);

}  // namespace relspace
