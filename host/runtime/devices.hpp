// From a device's name to its back end.
#pragma once

#include "kernels/backend.hpp"

namespace relspace {

// `device` and `stream` are as in Execution. `warn` hears why "auto" passed over a faulty GPU.
std::shared_ptr<const Backend> open_backend(
    const std::string& device, void* stream = nullptr,
    const std::function<void(const std::string&)>& warn = {});

// The names of the machine's GPUs, by number. With none, the Error says why.
std::vector<std::string> gpu_names();

}  // namespace relspace
