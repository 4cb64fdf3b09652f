#include "host/runtime/timings.hpp"

#include <algorithm>
#include <ctime>
#include <utility>

namespace relspace {
namespace {

double read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

StageTime starting_now(StageTime stage) {
  stage.seconds = read_clock(CLOCK_MONOTONIC);
  stage.cpu_seconds = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  return stage;
}

}  // namespace

Timings::Timings() : current_(starting_now({"other", "host"})) {}

StageTime Timings::switch_to(StageTime next) {
  StageTime ended = std::exchange(current_, starting_now(std::move(next)));
  auto total = std::ranges::find_if(totals_, [&](const StageTime& known) {
    return known.stage == ended.stage && known.device == ended.device;
  });
  if (total == totals_.end()) total = totals_.insert(total, {ended.stage, ended.device});
  total->seconds += current_.seconds - ended.seconds;
  total->cpu_seconds += current_.cpu_seconds - ended.cpu_seconds;
  return ended;
}

std::vector<StageTime> Timings::finish() {
  switch_to(current_);
  return std::exchange(totals_, {});
}

}  // namespace relspace
