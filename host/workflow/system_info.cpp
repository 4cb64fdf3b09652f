#include "host/features/image_module.hpp"
#include "host/runtime/devices.hpp"
#include "host/runtime/job.hpp"
#include "kernels/cpu/isa.hpp"

namespace relspace {

std::string version() { return RELSPACE_VERSION; }

SystemInfo system_info(const Execution& execution) {
  return run_job(execution, [](const Job& job) {
    SystemInfo info{.device = job.backend().name,
                    .threads = thread_count(),
                    .memory = job.memory(),
                    .images = has_image_module(),
                    .pyramid_match = RELSPACE_PYRAMID_MATCH != 0};
    for (const cpu::Isa isa : cpu::supported_isas()) info.cpu_paths.push_back(cpu::name_of(isa));
    try {
      info.gpus = gpu_names();
    } catch (const Error& error) {
      info.why_no_gpu = error.what();
    }
    return info;
  });
}

}  // namespace relspace
