#include "kernels/gpus.hpp"

#include <gmock/gmock.h>

#include "kernels/cuda/backend.hpp"
#include "tests/shim/machine.hpp"

namespace relspace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Gpus gpus_of(const shim::Machine& machine) {
  shim::machine = machine;
  return Gpus(cuda::make_driver);
}

// The name of the back end that "auto" takes, then its warnings.
std::vector<std::string> automatic(Gpus& gpus) {
  std::vector<std::string> heard;
  const auto backend =
      gpus.first_working(nullptr, [&](const auto& text) { heard.push_back(text); });
  heard.insert(heard.begin(), backend ? backend->name : "none");
  return heard;
}

TEST(Gpus, OpensTheGpusThatAreNamedAndTestsEachOnce) {
  Gpus gpus = gpus_of({.gpus = 3});
  EXPECT_THAT(gpus.names(), ElementsAre("Shim 0", "Shim 1", "Shim 2"));
  EXPECT_EQ(gpus.open("cuda:2", nullptr)->name, "cuda:2");
  EXPECT_EQ(gpus.open("cuda", nullptr)->name, "cuda:0");
  const auto launches = shim::machine.launches;
  EXPECT_FALSE(launches.contains(1));
  EXPECT_EQ(gpus.open("cuda:2,0", nullptr)->name, "cuda:0,2");
  EXPECT_THAT(automatic(gpus), ElementsAre("cuda:0"));
  EXPECT_EQ(shim::machine.launches, launches);
}

TEST(Gpus, AGpuWithoutPoolsPassesTheSelfTest) {
  Gpus gpus = gpus_of({.has_pools = false, .has_managed_memory = false});
  EXPECT_EQ(gpus.open("cuda", nullptr, Needs::solvers)->name, "cuda:0");
}

TEST(Gpus, RefusesBadNames) {
  Gpus gpus = gpus_of({.gpus = 2});
  for (const char* name : {"cuda:", "cuda:x", "cuda:-1", "cuda:0,", "cuda:,0", "cuda:0,0",
                           "cuda:0;1", "cuda:1x", "cuda:99999999999"}) {
    EXPECT_THAT([&] { gpus.open(name, nullptr); }, ThrowsMessage<UsageError>(HasSubstr(name)));
  }
  EXPECT_THAT([&] { gpus.open("cuda:0,2", nullptr); },
              ThrowsMessage<Error>(HasSubstr("there is no device cuda:2")));
}

TEST(Gpus, SaysWhyThereAreNoneAndAutoStaysQuiet) {
  const auto expect_none = [](Gpus gpus, const char* why) {
    EXPECT_THAT([&] { gpus.names(); }, ThrowsMessage<Error>(HasSubstr(why)));
    EXPECT_THAT([&] { gpus.open("cuda", nullptr); }, ThrowsMessage<Error>(HasSubstr(why)));
    EXPECT_THAT(automatic(gpus), ElementsAre("none"));
  };
  expect_none(gpus_of({.has_driver = false}), "no NVIDIA driver");
  expect_none(gpus_of({.gpus = 0}), "no CUDA-capable device");
  expect_none(Gpus([]() -> std::unique_ptr<GpuDriver> { throw Error("no module"); }), "no module");
}

TEST(Gpus, AGpuThatAnswersWronglyIsNotUsed) {
  Gpus gpus = gpus_of({.skips_kernels_on = 0});
  EXPECT_THAT([&] { gpus.open("cuda", nullptr); }, ThrowsMessage<Error>(HasSubstr("wrong answer")));
  EXPECT_THAT(automatic(gpus), ElementsAre("none", HasSubstr("problem; using the CPU")));
}

TEST(Gpus, TheSelfTestChecksItsLastKernelToo) {
  Gpus sound = gpus_of({});
  sound.open("cuda", nullptr);
  Gpus faulty = gpus_of({.skips_launch = static_cast<int>(shim::machine.launches[0]) - 1});
  EXPECT_THAT(automatic(faulty), ElementsAre("none", HasSubstr("wrong answer")));
}

// The functions of a library are looked up once in a process, so this takes a fresh one.
TEST(GpusDeathTest, OnlyAJobThatFitsAModelNeedsCusolver) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto try_both = [] {
    Gpus gpus = gpus_of({.has_cusolver = false});
    const bool searches = gpus.first_working(nullptr, {}) != nullptr;
    const bool fits =
        gpus.first_working(
            nullptr, [](const std::string& why) { std::cerr << why; }, Needs::solvers) != nullptr;
    std::exit(searches && !fits ? 0 : 1);
  };
  EXPECT_EXIT(try_both(), testing::ExitedWithCode(0), "libcusolver.*using the CPU");
}

TEST(Gpus, AutoTakesTheCpuInAForkedProcess) {
  Gpus gpus = gpus_of({});
  EXPECT_THAT(automatic(gpus), ElementsAre("cuda:0"));
  shim::machine.forked = true;
  EXPECT_THAT(automatic(gpus), ElementsAre("none", HasSubstr("forked")));
  shim::machine.forked = false;
}

TEST(Gpus, AutoPassesOverAGpuThatCrashes) {
  Gpus gpus = gpus_of({.gpus = 2, .crashes_on = 0});
  EXPECT_THAT(automatic(gpus), ElementsAre("cuda:1", HasSubstr("unspecified launch failure")));
  EXPECT_THAT([&] { gpus.open("cuda:0,1", nullptr); },
              ThrowsMessage<Error>(HasSubstr("cuda:0 (Shim 0) cannot be used")));
}

TEST(Gpus, AFullGpuIsTriedAgainLater) {
  Gpus gpus = gpus_of({.capacity = 1000});
  EXPECT_THAT(automatic(gpus), ElementsAre("none", HasSubstr("out of memory")));
  shim::machine.capacity = 1 << 30;
  EXPECT_THAT(automatic(gpus), ElementsAre("cuda:0"));
}

}  // namespace
}  // namespace relspace
