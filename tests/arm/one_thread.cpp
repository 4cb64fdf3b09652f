// base/parallel.hpp without oneTBB, which a cross build lacks.
#include "base/parallel.hpp"

namespace relspace {

void parallel_for(Index count, const std::function<void(Index)>& body) {
  for (Index i = count - 1; i >= 0; --i) body(i);  // No loop may rely on the order.
}

void with_threads(int /*threads*/, const std::function<void()>& work) { work(); }

void Heartbeat::beat_if_due() {}

int thread_count() { return 1; }

}  // namespace relspace
