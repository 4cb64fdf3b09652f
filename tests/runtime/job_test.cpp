#include "host/runtime/job.hpp"

#include <gmock/gmock.h>

#include "host/runtime/cost.hpp"

namespace relspace {
namespace {

// The loop knows nothing of the job, and would take 100 seconds.
TEST(Job, StopsWithinALoopThatReportsNothing) {
  constexpr Index steps = 100'000;
  int reports = 0;
  std::atomic<Index> done = 0;
  const Execution execution{.threads = 1, .progress = [&](const Progress& progress) {
                              EXPECT_EQ(progress.stage, "Solving");
                              return ++reports < 3;
                            }};
  const auto work = [&](const Job& job) {
    const Stage stage(job, "Solving", 1);
    parallel_for(steps, [&](Index) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      ++done;
    });
  };
  EXPECT_THROW(run_job(execution, work), Cancelled);
  EXPECT_LT(done, steps);
}

TEST(Job, RefusesWhatItCannotHoldAndNamesTheAmount) {
  const auto expect = [](Index memory) {
    Job({.device = "cpu", .memory = memory}).expect({.held_bytes = 140 << 20});
  };
  EXPECT_THAT([&] { expect(Index{192} << 20); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("needs 201 MiB")));
  EXPECT_NO_THROW(expect(Index{201} << 20));
}

}  // namespace
}  // namespace relspace
