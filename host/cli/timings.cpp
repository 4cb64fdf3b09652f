#include "host/cli/timings.hpp"

#include <relspace/output.hpp>

#include <algorithm>
#include <ctime>

#include "host/cli/json.hpp"

namespace relspace::cli {

void Timesheet::add(const StageTime& time) {
  auto total = std::ranges::find_if(stages_, [&](const StageTime& known) {
    return known.stage == time.stage && known.device == time.device;
  });
  if (total == stages_.end()) total = stages_.insert(total, {time.stage, time.device});
  total->seconds += time.seconds;
  total->cpu_seconds += time.cpu_seconds;
}

void Timesheet::write(const std::string& path) {
  StageTime rest{"files", "host",
                 std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(),
                 static_cast<double>(std::clock()) / CLOCKS_PER_SEC};
  for (const StageTime& time : stages_) {
    rest.seconds -= time.seconds;
    rest.cpu_seconds -= time.cpu_seconds;
  }
  add(rest);
  Json rows = Json::array();
  for (const StageTime& time : stages_) {
    rows.push_back({{"stage", time.stage},
                    {"seconds", time.seconds},
                    {"cpu_seconds", time.cpu_seconds},
                    {"device", time.device}});
  }
  write_text(path, json_text(rows));
}

}  // namespace relspace::cli
