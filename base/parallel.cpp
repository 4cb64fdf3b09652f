#include "base/parallel.hpp"

#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

namespace relspace {

void parallel_for(Index count, const std::function<void(Index)>& body) {
  if (count == 1) return body(0);
  // Isolation: a thread that waits for an inner loop must not start another outer item, which
  // would hold that item's memory as well, and overwrite the thread's scratch space.
  tbb::this_task_arena::isolate([&] {
    // A loop that is cancelled from outside would return unfinished, as if it had succeeded.
    tbb::task_group_context context(tbb::task_group_context::isolated);
    tbb::parallel_for(Index{0}, count, body, tbb::simple_partitioner(), context);
  });
}

void with_threads(int threads, const std::function<void()>& work) {
  if (threads == 0 || threads >= tbb::info::default_concurrency()) return work();
  tbb::task_arena(threads).execute(work);
}

int thread_count() { return tbb::this_task_arena::max_concurrency(); }

}  // namespace relspace
