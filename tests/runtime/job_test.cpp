#include "host/runtime/job.hpp"

#include <gmock/gmock.h>

#include "host/runtime/cost.hpp"
#include "host/runtime/spill_buffer.hpp"
#include "kernels/device_matrix.hpp"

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

// Each would go on for 100 seconds.
TEST(Job, StopsWhileItWaitsForAGpuOrCopiesAFile) {
  struct Elsewhere : Memory {
    bool is_host() const override { return false; }
  };
  const auto gpu = std::make_shared<Backend>(Backend{.memory = std::make_unique<Elsewhere>()});
  const Execution execution{.progress = [](const Progress& /*progress*/) { return false; }};
  const auto repeat = [&](const std::function<void()>& step) {
    const auto work = [&](const Job& /*job*/) {
      for (int i = 0; i < 100'000; ++i) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        step();
      }
    };
    run_job(execution, work, gpu);
  };
  EXPECT_THROW(repeat([&] { DeviceMatrix<float>(*gpu, 1, 1).download(); }), Cancelled);
  SpillBuffer copy({});
  EXPECT_THROW(repeat([&] { copy.append(bytes_of("block")); }), Cancelled);
}

TEST(Job, RefusesWhatItCannotHoldAndNamesTheAmount) {
  const auto expect = [](Index memory) {
    Job({.device = "cpu", .memory = memory}).expect({.held_bytes = 140 << 20});
  };
  EXPECT_THAT([&] { expect(Index{192} << 20); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("would take 201 MiB")));
  EXPECT_NO_THROW(expect(Index{201} << 20));
}

}  // namespace
}  // namespace relspace
