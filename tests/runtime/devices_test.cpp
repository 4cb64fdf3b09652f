#include "host/runtime/devices.hpp"

#include <dlfcn.h>
#include <gmock/gmock.h>

#include "host/runtime/cost.hpp"
#include "host/runtime/job.hpp"

namespace relspace {
namespace {

std::string device_for(std::initializer_list<const void*> arrays) try {
  const Job job;
  job.expect({}, arrays);
  return job.backend().name;
} catch (const Error& error) {
  return error.what();
}

TEST(Auto, GoesWhereTheArraysLie) {
  using testing::HasSubstr;
  const int on_host = 0;
  EXPECT_THAT(device_for({&on_host}), testing::StartsWith("cpu:"));
  void* driver = dlopen(FAKE_DRIVER, RTLD_NOW);
  ASSERT_NE(driver, nullptr);
  EXPECT_THAT(device_for({&on_host, nullptr, dlsym(driver, "pinned")}),
              testing::StartsWith("cpu:"));
  EXPECT_THAT(device_for({&on_host, dlsym(driver, "on_gpu")}), HasSubstr("cuda:3"));
  dlclose(driver);
}

}  // namespace
}  // namespace relspace
